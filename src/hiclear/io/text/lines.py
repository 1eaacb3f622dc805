"""Reading the lines of a text file, and identifying comments and blank lines."""

import io
import re
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_LINE_CHARS, check_limit
from hiclear.io.files import check_is_text_table, open_bytes

BLOCK_CHARS = 2**22
MIN_SAMPLE_ROWS = 12
_MAX_SAMPLE_ROWS = 300
_MAX_SAMPLE_CHARS = 2**17  # applies once the sample has MIN_SAMPLE_ROWS rows
_FASTA_START = re.compile(rb"\n(?:##FASTA|>)")

# Blank lines, `#` and `%` comments, and UCSC track and browser lines. A `#` starts a comment only at the start of a
# line, because names such as strain#1#chr10 contain one. Spreadsheet errors such as #N/A and #DIV/0! are values.
_SKIPPED_LINE_PATTERN = (
    r'(?:[ \t,;"]*+(?:#(?!N/A|[A-Z/0]++[!?]).*)?|%[% ].*|"?track(?:[ \t,;]++\w+=.*)?'
    r'|"?browser[ \t,;]++(?:position|hide|dense|pack|squish|full)\b.*)'
)
SKIPPED_LINE = re.compile(_SKIPPED_LINE_PATTERN)
HASH_PREFIXED_NAME = re.compile(r'[\t,;"]*+#[^ ]')  # such as the node #science
_SKIPPED_LINE_IN_BLOCK = re.compile(rf'\n(?![^\s,;"#%tb]){_SKIPPED_LINE_PATTERN}\n'.encode())
_CAN_START_SKIPPED_LINE = np.isin(np.arange(256), list(b'\n \t,;"#%tb'))  # indexed by byte value


class LineBlock(NamedTuple):
    """Consecutive complete lines in UTF-8, each terminated by LF."""

    first_line_number: int  # 1-based
    data: bytes
    newline_offsets: np.ndarray

    def split_lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def drop_through(self, line_number: int) -> LineBlock:
        """Return the lines after line `line_number` of the file."""
        newline_offsets = self.newline_offsets[max(0, line_number + 1 - self.first_line_number) :]
        dropped_count = len(self.newline_offsets) - len(newline_offsets)
        if not dropped_count:
            return self
        start = self.newline_offsets[dropped_count - 1] + 1
        return LineBlock(self.first_line_number + dropped_count, self.data[start:], newline_offsets - start)

    def has_skipped_lines(self) -> bool:
        line_offsets = np.append(0, self.newline_offsets + 1)[:-1]
        first_bytes = np.frombuffer(self.data, np.uint8)[line_offsets]
        return bool(_CAN_START_SKIPPED_LINE[first_bytes].any() and _SKIPPED_LINE_IN_BLOCK.search(b"\n" + self.data))


def iter_line_blocks(path: PathLike, block_chars: int = BLOCK_CHARS) -> Generator[LineBlock]:
    """Yield blocks of `block_chars` characters, each extended to the end of its last line.

    The lines of a GFF file end where its sequences start.
    """
    check_is_text_table(path)
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as stream:
        line_number = 1
        is_gff = False
        while text := stream.read(block_chars):
            line_end = stream.readline(MAX_LINE_CHARS + 1)
            check_limit(len(line_end), MAX_LINE_CHARS, source=path, quantity="a line's length", remedy="check the file")
            data = (text + line_end).encode()
            if b"\0" in data:
                raise InputError(f"{path}: contains binary data in an unsupported format; give a text file")
            if not data.endswith(b"\n"):
                data += b"\n"
            is_gff = is_gff or (line_number == 1 and data.startswith(b"##gff-version"))
            may_have_fasta = is_gff or (b"#" in data and b"##FASTA" in data)
            fasta_start = _FASTA_START.search(b"\n" + data) if may_have_fasta else None
            data = data[: fasta_start.start()] if fasta_start else data
            newline_offsets = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            yield LineBlock(line_number, data, newline_offsets)
            if fasta_start:
                return
            line_number += len(newline_offsets)


def iter_lines(path: PathLike) -> Iterator[str]:
    with closing(iter_line_blocks(path, 2**16)) as blocks:
        for block in blocks:
            yield from block.split_lines()


def _is_node_header(line: str, header_words: Collection[str]) -> bool:
    return sum(word in header_words for word in re.findall(r"\w+", line.lower())[:3]) > 1


def read_top_lines(path: PathLike, header_words: Collection[str] = ()) -> list[tuple[str, bool]]:
    """Return the first lines of a file, each with whether it can be a row rather than a comment or blank line.

    `header_words` marks a table of nodes, in which a name can start with `#` after the header or the first row.
    """
    top_lines: list[tuple[str, bool]] = []
    row_count = 0
    char_count = 0
    has_table_started = False
    for line in iter_lines(path):
        has_hash_name = bool(header_words and HASH_PREFIXED_NAME.match(line))
        is_node_row = has_hash_name and (has_table_started or line.lstrip('"')[0] != "#")
        is_row = is_node_row or not SKIPPED_LINE.fullmatch(line)
        has_table_started = has_table_started or is_row or _is_node_header(line, header_words)
        top_lines.append((line, is_row))
        if is_row:
            row_count += 1
            char_count += len(line)
        if row_count >= _MAX_SAMPLE_ROWS or (row_count >= MIN_SAMPLE_ROWS and char_count > _MAX_SAMPLE_CHARS):
            break
    return top_lines
