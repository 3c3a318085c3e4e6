"""The HiDUALM core and its blocks."""
