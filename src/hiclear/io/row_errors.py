"""Errors that name the offending row of an input file or DataFrame."""

from collections.abc import Callable

import pandas as pd

from hiclear.core.errors import InputError

# Takes a boolean mask of invalid rows and a message, and raises `InputError` for the first row that is true.
type RowRejector = Callable[[pd.Series, str], None]


def create_line_error(path: str, line_number: int, message: str) -> InputError:
    return InputError(f"{path}, line {line_number}: {message}")


def create_frame_rejector(content: str) -> RowRejector:
    """Return the equivalent of `TextTable.reject_rows` for a DataFrame. `content` describes it, as in "links"."""

    def reject_rows(is_invalid: pd.Series, message: str) -> None:
        if is_invalid.any():
            raise InputError(f"the table of {content}, row {is_invalid.idxmax()}: {message}")

    return reject_rows
