"""Readers of delimited text, which detect the dialect of each file.

`open_table` detects the separator, header and first data row from the top of a file. The caller selects columns,
usually by matching the layouts in `hiclear.io.text.layouts`, and reads them at once or in chunks:

    table = open_table("edges.csv.gz")
    edges = table.read({"source": (0, str), "target": (1, str), "weight": (2, float)})
    table.reject_rows(edges["weight"] < 0, "the weight is negative; give similarities")

The index of each DataFrame holds the line numbers. `hiclear.io.text.dense` reads square matrices.
"""

from hiclear.io.text.fields import is_word
from hiclear.io.text.opening import open_table
from hiclear.io.text.table import ColumnSpecs, TextTable, create_line_formatter

__all__ = ["ColumnSpecs", "TextTable", "create_line_formatter", "is_word", "open_table"]
