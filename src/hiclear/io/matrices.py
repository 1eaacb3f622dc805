"""Readers of NumPy and SciPy matrix files: .npy, .npz and Matrix Market."""

import io
import re
import zipfile
import zlib
from typing import IO, Any

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.limits import MAX_DENSE_ROWS, MAX_EDGES, MAX_NODES, check_limit
from hiclear.io.files import UTF8_BOM, open_bytes


def _check_row_count(path: str, row_count: int, limit: int) -> None:
    check_limit(row_count, limit, source=path, quantity="the number of rows", remedy="give a submatrix")


def _read_npy_shape(file: IO[bytes]) -> tuple[int, ...]:
    """Return the shape from the header of a .npy file, and rewind `file`."""
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape = read_header(file)[0]
    file.seek(0)
    return shape


def _read_npy(file: IO[bytes], path: str) -> np.ndarray:
    if len(shape := _read_npy_shape(file)) != 2:
        raise InputError(f"{path}: its shape is {shape}; give one square matrix per file")
    _check_row_count(path, max(shape), MAX_DENSE_ROWS)
    return np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(file: IO[bytes], path: str) -> Any:
    """Return a SciPy sparse matrix, or the only square array in a NumPy archive."""
    with zipfile.ZipFile(file) as archive:
        if "format.npy" not in archive.namelist():
            shapes = {name: _read_npy_shape(archive.open(name)) for name in archive.namelist()}
            square_names = [name for name, shape in shapes.items() if len(shape) == 2 and shape[0] == shape[1] > 1]
            if len(square_names) != 1:
                array_names = [name.removesuffix(".npy") for name in shapes]
                raise InputError(
                    f"{path}: has {len(square_names)} square matrices among {format_list(array_names)}; "
                    "save one with numpy.save or scipy.sparse.save_npz"
                )
            return _read_npy(archive.open(square_names[0]), path)
        max_member_bytes = max(member.file_size for member in archive.infolist())
    check_limit(
        max_member_bytes // 8, MAX_EDGES, source=path, quantity="the number of entries", remedy="give a submatrix"
    )
    file.seek(0)
    matrix = sparse.load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _read_matrix_market(file: IO[bytes], path: str) -> Any:
    # SciPy reads 0,5 as 0, and crashes on a NUL or on a last line that ends in a space.
    text = file.read().removeprefix(UTF8_BOM) + b"\n"
    comments = re.match(rb"(?:\s*+%[^\n\0]*+)*+", text)
    if invalid_character := re.compile(rb"[^-+.0-9eE\s]").search(text, comments.end() if comments else 0):
        line_number = text.count(b"\n", 0, invalid_character.start()) + 1
        raise InputError(
            f"{path}, line {line_number}: holds a value that is not a finite number; write numbers as 1234.5"
        )
    row_count, column_count, entry_count, layout = mminfo(io.BytesIO(text))[:4]
    _check_row_count(path, max(row_count, column_count), MAX_NODES if layout == "coordinate" else MAX_DENSE_ROWS)
    if entry_count > len(text):
        raise InputError(f"{path}: is too short for the {entry_count:,} entries in its header; copy it again")
    return mmread(io.BytesIO(text), spmatrix=False)


def read_matrix(path: str) -> Any:
    """Return the NumPy array or SciPy sparse matrix in a file whose detected format is `numpy` or `mtx`."""
    with open_bytes(path) as file:
        readers = {b"\x93N": (".npy", _read_npy), b"PK": (".npz", _read_npz)}
        format_name, reader = readers.get(file.read(2), ("Matrix Market", _read_matrix_market))
        file.seek(0)
        try:
            return reader(file, path)
        except InputError:
            raise
        except (ValueError, KeyError, OverflowError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: is not a complete, valid {format_name} file ({error}); save it again") from None
