"""Defaults that the command line and the Python function share."""

ELEMENT_STATES = "tss|prom|enh"
REACH = "2Mb"
