"""The values of `--format` and `--kind`. This module has no slow imports, so `--help` can list them."""

from collections.abc import Mapping

from hiclear.core.errors import InputError

MAP_FORMATS = {
    "cool": "a cooler",
    "hic": "a Juicer .hic file",
    "hicexplorer": "a HiCExplorer .h5 matrix",
    "numpy": "a NumPy or SciPy matrix",
    "mtx": "a Matrix Market file",
    "pairs": "4DN read pairs",
    "validpairs": "HiC-Pro's read pairs",
    "juicer": "Juicer's read pairs",
    "bg2": "bedGraph2",
    "fithic": "Fit-Hi-C's counts",
    "hicpro": "HiC-Pro's bin ids and counts",
    "hicpro-0": "HiC-Pro's matrix with ids from 0",
    "hicpro-1": "HiC-Pro's matrix with ids from 1",
    "hicstuff": "hicstuff's sparse matrix",
    "triplets": "rows of two bins and a count, on one chromosome",
    "sparse": "rows of a chromosome, two positions and a count",
    "dense": "a square matrix",
}
NETWORK_FORMATS = {
    "edges": "an edge list",
    "edges-header": "an edge list below a header",
    "edges-no-header": "an edge list with no header",
    "sif": "Cytoscape's SIF",
    "networkx": "a NetworkX edge list",
    "dense": "a square matrix",
    "numpy": "a NumPy or SciPy matrix",
    "mtx": "a Matrix Market file",
    "graphml": "GraphML",
    "gexf": "GEXF",
    "gml": "GML",
    "pajek": "a Pajek network",
}
SEGMENT_KINDS = ("boundaries", "domains", "communities")


def check_format_name(format: str | None, known_formats: Mapping[str, str]) -> None:
    if format is not None and format not in known_formats:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(known_formats)}")
