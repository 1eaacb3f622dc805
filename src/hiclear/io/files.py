"""Opening input files, and identifying their formats from their first bytes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from zlib_ng import gzip_ng, zlib_ng

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_BGZIP_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZIP_EOF_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # an empty block
_SIGNATURE_BYTES = 2**14
UTF8_BOM = b"\xef\xbb\xbf"
_DAMAGED_FILE_REMEDY = "download or copy it again"


class _Signature(NamedTuple):
    pattern: bytes  # a regular expression for the first bytes
    title: str
    remedy: str = "check that it is the right file"  # shown if the file is given where a text table is expected
    format: str | None = None  # set if hiclear has a reader for it


_SIGNATURES = (
    _Signature(rb"\x89HDF", "an HDF5 file, such as a cooler", format="cool"),
    _Signature(rb"HIC\0", "a Juicer .hic map", format="hic"),
    _Signature(rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}\.npy", "a NumPy file", format="numpy"),
    _Signature(rb"(?i:%%MatrixMarket)", "a Matrix Market file", format="mtx"),
    _Signature(rb"\s*(?:<[?!].*?)?<(?:\w+:)?graphml[\s>]", "a GraphML network", format="graphml"),
    _Signature(rb"\s*(?:<[?!].*?)?<(?:\w+:)?gexf[\s>]", "a GEXF network", format="gexf"),
    _Signature(
        rb"(?:\s*+(?:#[^\n]*+|(?:Creator|Version)\s++(?:\"[^\"]*+\"|\S++)))*+\s*graph\s*\[",
        "a GML network",
        format="gml",
    ),
    _Signature(rb"(?i:(?:[^\0]*[\r\n])?[ \t]*+\*vertices\s)", "a Pajek network", format="pajek"),
    _Signature(
        rb"(?:#[^\n]*+\n)*+[^\t\n,;{]{1,99}[\t ,;][^\t\n,;{]{1,99}[\t ,;]\{(?:'[^\n]*)?\}",
        "a NetworkX edge list",
        format="networkx",
    ),
    _Signature(rb"\x04\x22\x4d\x18", "compressed with lz4", "unpack it with `lz4 -d`"),
    _Signature(rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "unpack it with `zstd -d`"),
    _Signature(rb"BZh\d1AY", "compressed with bzip2", "unpack it with `bzip2 -d`"),
    _Signature(rb"\xfd7zXZ\0", "compressed with xz", "unpack it with `xz -d`"),
    _Signature(_GZIP_MAGIC, "gzipped twice", "unpack it with `gunzip`"),
    _Signature(rb"PK\x03\x04.{26}(?:\[Content_|_rels/|docProps/|xl/|mimetype)", "a spreadsheet", "save it as CSV"),
    _Signature(rb"\xd0\xcf\x11\xe0", "a spreadsheet", "save it as CSV"),
    _Signature(rb"PK\x03\x04", "a zip archive", "unpack it with `unzip`"),
    _Signature(rb".{257}ustar[\0 ]", "a tar archive", "unpack it with `tar -xf`"),
    _Signature(rb"\x26\xfc\x8f\x88|\x88\x8f\xfc\x26", "a bigWig track of signal", "give its peaks as BED", "bigwig"),
    _Signature(rb"\xeb\xf2\x89\x87|\x87\x89\xf2\xeb", "a bigBed file", "convert it with `bigBedToBed`"),
    _Signature(
        rb"BAM\x01|CRAM[\x02-\x04]|@(?:HD|SQ)\t[A-Z]{2}:", "a file of alignments", "run `pairtools parse` on it"
    ),
    _Signature(rb"##fileformat=VCF", "a VCF file of variants", "give their positions as BED"),
    _Signature(rb"(?:track [^\n]*\n)?(?:fixed|variable)Step\s", "a wiggle track", "convert it with `wigToBigWig`"),
    _Signature(rb"PAR1\x15", "a Parquet table", "save it as text with tabs"),
    _Signature(rb"(?:RDX\d\n)?X\n\0\0\0", "an R object", "save it with write.table"),
    _Signature(rb"\x80[\x02-\x05]", "a Python pickle", "save it with numpy.save, or as text"),
    _Signature(rb"\x89PNG|\xff\xd8\xff|%PDF-", "an image"),
    _Signature(rb"(?i:\s*<(?:!doctype )?html)", "a web page", "download the file that it links to"),
    _Signature(rb"\s*<\?xml", "an XML document"),
    _Signature(rb"(?:/\*.*?\*/)?\s*(?:strict )?(?:di)?graph [^\n]*\{", "a Graphviz drawing", "save it as GraphML"),
    _Signature(rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', "JSON", "save it as a table, or a network as GraphML"),
    _Signature(rb"(?:c\b[^\n]*+\n)*+p (?:edge|col|sp|max) +\d+ +\d+\s", "a DIMACS graph", "save it as an edge list"),
    _Signature(rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
)


def _check_bgzip_eof(file: BinaryIO, path: PathLike) -> None:
    """Require the end-of-file block: bgzip writes complete blocks, so a truncated file can still be valid gzip."""
    file.seek(max(0, os.fstat(file.fileno()).st_size - len(_BGZIP_EOF_BLOCK)))
    if file.read() != _BGZIP_EOF_BLOCK:
        raise InputError(f"{path}: lacks the bgzip end-of-file block, so it is incomplete; {_DAMAGED_FILE_REMEDY}")
    file.seek(0)


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for binary reading, decompressing gzip. Every read failure is raised as `InputError`."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"{path}: is a directory or a pipe; give a file")
        with Path(path).open("rb") as file:
            first_bytes = file.peek()
            if _BGZIP_HEADER.match(first_bytes):
                _check_bgzip_eof(file, path)
            yield gzip_ng.open(file) if first_bytes.startswith(_GZIP_MAGIC) else file
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check the path") from None
    except EOFError, gzip_ng.BadGzipFile, zlib_ng.error:  # type: ignore[misc]
        raise InputError(f"{path}: the gzip data is incomplete or damaged; {_DAMAGED_FILE_REMEDY}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; if it is text in another encoding, save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check its permissions") from None


def is_gzipped(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC


def _find_signature(path: PathLike) -> _Signature | None:
    with open_bytes(path) as file:
        first_bytes = file.read(_SIGNATURE_BYTES).removeprefix(UTF8_BOM)
    matches = (signature for signature in _SIGNATURES if re.match(signature.pattern, first_bytes, re.DOTALL))
    return next(matches, None)


def detect_format(path: PathLike) -> str | None:
    """Return the format that the file's first bytes identify, if hiclear has a reader for it."""
    signature = _find_signature(path)
    return signature.format if signature else None


def check_is_text_table(path: PathLike) -> None:
    """Raise `InputError` if the file's first bytes identify a format other than delimited text."""
    if signature := _find_signature(path):
        raise InputError(f"{path}: is {signature.title}, which cannot be read here; {signature.remedy}")
