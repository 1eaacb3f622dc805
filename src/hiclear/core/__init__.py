"""Errors, intervals, lengths and matrix containers, which every other package uses."""
