"""Sizes past which input is rejected before anything is allocated for it."""

from hiclear.core.errors import LimitError

MAX_COORDINATE_BP = 10**11
MAX_BINS = 200_000_000
MAX_BAND_BYTES = 8 * 2**30
MAX_DENSE_ROWS = 30_000
MAX_COLUMNS = 40_000
MAX_LINE_CHARS = 2**24
MAX_PLOT_BINS = 4_000
MAX_NODES = 20_000_000
MAX_EDGES = 500_000_000
MIN_CHROMOSOME_BINS = 10  # of a chromosome; shorter ones are skipped
MIN_READS_PER_BIN = 5  # of a chromosome; those with fewer are skipped


def check_limit(value: float, limit: int, *, source: object, quantity: str, remedy: str) -> None:
    if value > limit:
        raise LimitError(f"{source}: {quantity} is {value:,.0f}, past the limit of {limit:,}; {remedy}")
