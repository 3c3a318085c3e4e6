"""The SCA core and its blocks."""
