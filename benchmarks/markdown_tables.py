"""Printing Markdown tables."""

import numpy as np


def print_heading(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def print_row(*cells):
    """An array is shown as its mean."""
    shown = (f"{np.mean(cell):.3f}" if isinstance(cell, float | np.ndarray) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
