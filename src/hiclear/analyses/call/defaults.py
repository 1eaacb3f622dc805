"""Defaults that the command line and the Python function share."""

FDR = 0.15
