"""The column layouts of other programs' tables, as data. To support another layout, add it here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Also applies to a role with the suffix 1 or 2. All other roles are text.
NUMERIC_ROLE_DTYPES = {
    "start": int,
    "end": int,
    "pos": int,
    "bin": int,
    "mapq": int,
    "count": float,
    "score": float,
    "q": float,
}


@dataclass(frozen=True)
class TableLayout:
    """The columns of one table format. A role, such as `chrom1` or `count`, is the meaning of a column.

    `column_order` lists the roles in order, with `_` for an unused column and `...` for any further columns. With
    `role=pattern`, most sampled values must match the regular expression. `header_patterns` gives a regular expression
    for the name of each role in a header, which may list them in any order. In both, a trailing `?` marks an optional
    role.
    """

    title: str
    column_order: str = ""
    header_patterns: Mapping[str, str] = field(default_factory=dict)
    format: str = ""  # the value of `--format`; for intervals, the value of `--kind`
    is_one_based: bool = False  # whether the first base has coordinate 1
    requires_cis_row: bool = False  # whether a row with chrom1 == chrom2 is needed to distinguish it from other tables
    requires_header: bool = False  # whether `column_order` is too common to identify it without a header or --format
    is_cis_only: bool = False  # whether both loci share one chromosome column, so a header may not have two
    error_message: str = ""  # the cause and the remedy, for a layout that is recognised but not supported


def _expand_anchor_patterns(**patterns: str) -> dict[str, str]:
    """Return the header patterns of both anchors: append 1 or 2 to each role, and substitute it for `#`."""
    return {role + suffix: pattern.replace("#", suffix) for suffix in "12" for role, pattern in patterns.items()}


_CHROM = "chr(om|omosome)?"
CHROM_NAME_PATTERN = rf"{_CHROM}[_.]?\d?"
_DIGITS = r"_=\d[\d.e+]*"
_INTEGER = r"(\d+(\.0+|(\.\d+)?[eE]\+\d+)?)"
_FRACTION = r"_=-?\d*\.\d+(e-\d+)?|\de-\d+|NA|nan|"
_NOT_FRACTION = r"(?!\d\.\d*[1-9]$|[\d.]+e-).+"
_STRAND = "_=[-+.]"
_FLAG = r"_=\d{1,4}(\.0)?|[-+]"  # a SAM flag or a strand
_CIGAR = r"_=(\d+[A-Z=])+|[-*]"
_JUICER = f"{_FLAG} chrom1 pos1 {_DIGITS} {_FLAG} chrom2 pos2 {_DIGITS}"
_ANCHORS = "chrom1 start1 end1 chrom2 start2 end2"
_ANCHOR_NAMES = _expand_anchor_patterns(chrom=f"{_CHROM}_?#")
_ANCHOR_NAMES |= {
    "start1": "start_?1|s1|x1",
    "end1": "end_?1|e1|x2",
    "start2": "start_?2|s2|y1",
    "end2": "end_?2|e2|y2",
}
_POINT_NAMES = _expand_anchor_patterns(chrom=f"{_CHROM}_?#", pos="(pos(ition)?|bin)_?#|(fragment)?mid#")
_COUNT_NAMES = {"count": "counts?|contact_?count|cc|if"}
_MIFSUD = "chrom1 start1 end1 _ _ _ chrom2 start2 end2"
ANCHOR_PATTERN = r"([^\s,]+?)[,:](\d[\d.e+]*)[,-](\d[\d.e+]*)"  # chr1,1000,2000 or chr1:1000-2000

MAP_LAYOUTS = (
    TableLayout(
        "4DN read pairs",
        f"_ chrom1 pos1 chrom2 pos2 {_STRAND} {_STRAND} type? ...",
        _POINT_NAMES | {"type?": "pair_type"},
        "pairs",
    ),
    TableLayout("HiC-Pro's read pairs", f"_ chrom1 pos1 {_STRAND} chrom2 pos2 {_STRAND} ...", format="validpairs"),
    TableLayout(
        "Juicer's shortest form",
        f"chrom1 pos1={_INTEGER} chrom2 pos2={_INTEGER}",
        format="juicer",
        requires_cis_row=True,
    ),
    TableLayout("Juicer's short form", f"{_JUICER} count?", format="juicer", requires_cis_row=True),
    TableLayout("Juicer's medium form", f"_ {_JUICER} mapq1 mapq2", format="juicer"),
    TableLayout("Juicer's long form", f"{_JUICER} mapq1 {_CIGAR} _ mapq2 ...", format="juicer"),
    TableLayout("bedGraph2", f"{_ANCHORS} count _? _? _?", _ANCHOR_NAMES | _COUNT_NAMES, "bg2", requires_cis_row=True),
    TableLayout(
        "Fit-Hi-C's counts",
        f"chrom1 pos1 chrom2 pos2={_NOT_FRACTION} count",
        _POINT_NAMES | _COUNT_NAMES,
        "fithic",
        requires_cis_row=True,
    ),
    TableLayout(
        "a four-column sparse table",  # multiHiCcompare, HiCDOC
        "chrom pos1 pos2 count",
        {"chrom": _CHROM, "count?": _COUNT_NAMES["count"]}
        | _expand_anchor_patterns(pos="(region|start|pos(ition)?|bin)[_.]?#"),
        "sparse",
        requires_header=True,
        is_cis_only=True,
    ),
    TableLayout(
        "rows of two bins and a count",
        "bin1 bin2 _",
        _expand_anchor_patterns(bin="bin#(_id)?") | _COUNT_NAMES,
        "triplets",
    ),
    TableLayout(
        "the pixels of `cooler dump -b`", f"bin1={_INTEGER} bin2={_INTEGER} count {_FRACTION} _? _?", format="triplets"
    ),
)
NON_MAP_LAYOUTS = (
    TableLayout(
        "BED",
        r"chrom=\D.* start end ...",
        error_message="is not a contact map, but lists intervals; "
        "if they are HiC-Pro's bins, give the accompanying .matrix file, or if the columns are a chromosome, two "
        "positions and a count, specify --format sparse",
    ),
    TableLayout(
        "BEDPE",
        f"{_ANCHORS} ...",
        requires_cis_row=True,
        error_message="is BEDPE with no count in column 7; give loops with --links, or convert reads to .pairs",
    ),
    TableLayout("sizes", r"chrom=\D.* end", error_message="lists names and lengths, not contacts; give the map"),
)

BEDPE = TableLayout("BEDPE", f"{_ANCHORS} ...", _ANCHOR_NAMES)
LINK_LAYOUTS = (
    BEDPE,
    TableLayout(
        "cis links",  # as in the loops.tsv of `hiclear loops`
        header_patterns=_ANCHOR_NAMES | {"chrom1": _CHROM, "chrom2": _CHROM},
        is_cis_only=True,
    ),
    TableLayout(
        "Bioconductor's interactions",
        header_patterns=_expand_anchor_patterns(chrom="seqnames#", start="start#", end="end#"),
        is_one_based=True,
    ),
    TableLayout(
        "CHiCAGO's .ibed",
        "chrom1 start1 end1 _ chrom2 start2 end2 _? _? score? ...",
        {"chrom1": "bait_chr", "start1": "bait_start", "end1": "bait_end"}
        | {"chrom2": "otherEnd_chr", "start2": "otherEnd_start", "end2": "otherEnd_end"},
        is_one_based=True,
        requires_cis_row=True,
    ),
    TableLayout("a table of Mifsud et al.", f"{_MIFSUD} _ score", is_one_based=True, requires_cis_row=True),
    TableLayout("a table of Mifsud et al.", f"{_MIFSUD} _ _ _ _ score", is_one_based=True, requires_cis_row=True),
    TableLayout(
        "UCSC's interact", f"_ _ _ _ score _ _ _ chrom1 start1 end1 _ {_STRAND} chrom2 start2 end2 _ {_STRAND}"
    ),
    TableLayout("WashU text", f"anchor1={ANCHOR_PATTERN} anchor2 score? ..."),
    TableLayout(
        "Fit-Hi-C's loops",
        "chrom1 pos1 chrom2 pos2 score? _? q? ...",
        _POINT_NAMES | {"q?": "q.?val(ue)?"},
        requires_cis_row=True,
    ),
)
# Names of columns in which a higher value means a stronger link, in order of preference.
SCORE_NAME_PATTERNS = (
    "score",
    "strength|weight",
    r"(-|neg.?)log.*|log.*obs.*exp.*|enrichment",
    f"{_COUNT_NAMES['count']}|n?_?(reads|pets?)|o|obs(erved)?",
)
# Names of columns in which a lower value means a stronger link.
NON_SCORE_NAME_PATTERN = r"(adj.?)?[pq](.?val(ue)?s?|.?adj)?|fdr|dist(ance)?"

_INTERVAL_NAMES = {
    "chrom": f"{_CHROM}|seqnames",
    "start": r"(chrom)?start(_pos)?|from\.coord",
    "end": r"(chrom)?end(_pos)?|stop|to\.coord",
}
BED = TableLayout("BED", "chrom start end name? ...", _INTERVAL_NAMES | {"name?": "name|state"})
INTERVAL_LAYOUTS = (
    BED,
    TableLayout(
        "domains as BEDPE", f"{_ANCHORS} ...", _ANCHOR_NAMES | {"name?": "name"}, "domains", requires_cis_row=True
    ),
    TableLayout(
        "a table of `cooltools insulation`",
        "",
        {**BED.header_patterns, "is_boundary": r"is_boundary(_\d+)?"},
        "boundaries",
    ),
    TableLayout(
        "TopDom's domains",
        f"chrom {_DIGITS} start {_DIGITS} end name=domain|gap|boundary _",
        {"chrom": _CHROM, "start": r"from\.coord", "end": r"to\.coord", "name": "tag"},
        "domains",
    ),
    TableLayout(
        "OnTAD's .tad",
        rf"_=\d+ _=\d+ _=\d{{1,2}} {_FRACTION} {_FRACTION}",
        error_message="is OnTAD's table of bin numbers, with no chromosome; give the .bed file from its -bedout option",
    ),
    TableLayout(
        "cworld's insulation", header_patterns={"locus": "header", "start": "start", "end": "end", "score": "delta"}
    ),
    TableLayout(
        "cworld's boundaries", header_patterns={"locus": "header", "start": "start", "end": "end"}, format="boundaries"
    ),
    # Unlike standard GFF, it has the 0-based coordinates of the accompanying BED file.
    TableLayout(
        "HiCExplorer's GFF", f"chrom _=HiCExplorer name=boundary start end _ {_STRAND} _=[.] ...", format="boundaries"
    ),
    TableLayout("GFF", f"chrom _ name=\\D.* start end _ {_STRAND} _=[.012] ...", is_one_based=True),
)

_NODE_WORDS = ("node", "nodeid", "id", "vertex", "v", "gene", "protein", "name", "item", "bin", "interactor")
EDGE_ENDPOINT_NAMES = [
    *(pair.split() for pair in ("source target", "from to", "src dst", "u v", "i j", "row col", "fromnodeid tonodeid")),
    ["fromnode", "tonode"],  # WGCNA
    ["official symbol interactor a", "official symbol interactor b"],  # BioGRID
    *(
        [word + separator + suffix for suffix in suffixes]
        for word in _NODE_WORDS
        for separator in ("", "_", " ")
        for suffixes in ("12", "ab")
    ),
]
EDGE_ID_PATTERN = "(edge_?)?(id|index|key)|edge"
EDGE_WEIGHT_NAMES = ("weight", "score", "combined_score", "similarity", "value", "count", "w")
EDGE_HEADER_WORDS = frozenset(word for words in (*EDGE_ENDPOINT_NAMES, EDGE_WEIGHT_NAMES) for word in words)
