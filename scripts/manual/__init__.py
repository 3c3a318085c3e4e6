"""Makes the manual's generated tables and its pictures: `python -m inkcell.scripts.manual docs`."""
