"""Readers of intervals, links, genes and tracks."""
