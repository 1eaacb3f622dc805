"""Writing .hic files of version 9 through hictkpy."""

import json
import logging
import struct
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.hictk import HictkError, acquire_helper
from hiclear.io.maps.tiling import build_uniform_bins, enumerate_within_groups

_MAX_PENDING_BLOCKS = 8
_SLOW_CHROMOSOME_COUNT = 500  # hictkpy visits every pair of chromosomes, with or without contacts
_GENOME_ID_OFFSET = 16  # after the magic string, the version and the footer's offset
_FIELDS_AFTER_GENOME_ID = struct.Struct("<qqi")  # the normalization index's offset and length; the attribute count

log = logging.getLogger(__name__)


def _insert_attributes(path: Path, assembly: bytes, attributes: bytes, attribute_count: int) -> None:
    """Write the encoded `attributes` into the header, in the space that padding after `assembly` has reserved.

    hictkpy cannot write attributes, and the header cannot grow afterwards, since offsets in the file are absolute.
    """
    assembly_end = _GENOME_ID_OFFSET + len(assembly)
    with path.open("r+b") as file:
        file.seek(assembly_end + len(attributes) + 1)
        *index_fields, existing_count = _FIELDS_AFTER_GENOME_ID.unpack(file.read(_FIELDS_AFTER_GENOME_ID.size))
        file.seek(assembly_end)
        file.write(b"\0" + _FIELDS_AFTER_GENOME_ID.pack(*index_fields, existing_count + attribute_count) + attributes)


def _find_hic_bins(template: ContactMap, resolution: int) -> np.ndarray:
    """Return the index in the .hic file of each bin of `template`.

    The format has no long last bins. Such a bin's contacts go to the bin where it starts, and empty bins follow.
    """
    hic_offsets = build_uniform_bins(template.name, template.chromsizes, resolution).offsets
    bin_counts = np.array([len(bins) for bins in template.get_bin_ranges(resolution).values()])
    return np.repeat(hic_offsets[:-1], bin_counts) + enumerate_within_groups(bin_counts)


def write_hic(
    path: Path, template: ContactMap, resolutions: Sequence[int], blocks: Iterable[PixelRows], metadata: dict[str, Any]
) -> None:
    """Write `blocks`, on the bins of `template` at `resolutions[0]`. Temporary files are written next to `path`."""
    if (chrom_count := len(template.chromsizes)) > _SLOW_CHROMOSOME_COUNT:
        log.warning("A .hic file of %s chromosomes takes minutes to hours to write; .cool is fast.", f"{chrom_count:,}")
    attributes = "".join(f"{key}\0{json.dumps(value)}\0" for key, value in metadata.items()).encode()
    assembly = template.assembly or "unknown"
    hic_bins = _find_hic_bins(template, resolutions[0])
    try:
        # After an error the helper is stopped first, so that the pending blocks fail at once.
        with ThreadPoolExecutor(1) as sender, acquire_helper() as helper:
            helper.call("open_writer", path, template.chromsizes, resolutions, assembly + "_" * len(attributes))

            def send_block(block: PixelRows) -> None:
                block = block.select_pixels(block.values > 0)  # the format has no NaN
                if len(block.values):
                    rows = hic_bins[block.get_row_indices()]
                    helper.call("add_pixels", rows, hic_bins[block.columns], block.values.astype(np.float32))

            pending: deque[Future[None]] = deque()  # later blocks are computed while the helper receives these
            for block in blocks:
                pending.append(sender.submit(send_block, block))
                if len(pending) > _MAX_PENDING_BLOCKS:
                    pending.popleft().result()
            for future in pending:
                future.result()
            helper.call("close_writer")
    except HictkError as error:  # usually a full disk
        raise OSError(str(error)) from error
    _insert_attributes(path, assembly.encode(), attributes, len(metadata))
