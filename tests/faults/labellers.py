"""Faults in the labellers."""

FAULTS = {}
