"""Readers of single-cell Hi-C: .scool files, one file per cell, and one table of all cells."""
