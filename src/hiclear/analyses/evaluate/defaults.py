"""Defaults that the command line and the Python function share."""

TOLERANCE = "25kb"
