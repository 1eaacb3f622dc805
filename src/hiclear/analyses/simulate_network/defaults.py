"""Defaults that the command line and the Python function share."""

NODES = 600
COMMUNITIES = 8
NOISE = 2.0
