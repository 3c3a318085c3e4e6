"""Labellers: data paths from points to labels that know a table, and no algorithm. See docs/fits.md."""
