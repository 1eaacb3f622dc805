"""A self-contained HTML page, with its stylesheet and scripts."""
