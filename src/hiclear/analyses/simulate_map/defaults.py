"""Defaults that the command line and the Python function share."""

LENGTH = "40Mb"
RESOLUTION = "10kb"
DEPTH = 300.0
SMALLEST = "150kb"
LARGEST = "900kb"
NESTED = 0.5
