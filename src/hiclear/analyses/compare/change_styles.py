"""The label and colour of each change class, in figures and in the report."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from hiclear.analyses.compare.change_classes import BOUNDARY_CHANGE_COLOURS
from hiclear.viz.style import BLACK, GRAY, PURPLE, TEAL


class ChangeStyle(NamedTuple):
    label: str
    color: str


# The colours are those of `changes.bed`.
BOUNDARY_CHANGE_STYLES = {
    change: ChangeStyle(change.replace("_", " ").capitalize(), to_hex(np.array(rgb.split(","), int) / 255))
    for change, rgb in BOUNDARY_CHANGE_COLOURS.items()
}
DOMAIN_CHANGE_STYLES = {
    "merged": ChangeStyle("Merged", PURPLE),
    "split": ChangeStyle("Split", TEAL),
    "more": ChangeStyle("More contacts", BLACK),
    "fewer": ChangeStyle("Fewer contacts", "#8a6d00"),
}
UNCHANGED_STYLES = {
    "global": ChangeStyle("Global", "#b59b6d"),
    "same": ChangeStyle("Same", GRAY),
    "undetermined": ChangeStyle("Undetermined", "#c9ced4"),
}

# Of the track of the difference in strength.
INCREASE_COLOR = BOUNDARY_CHANGE_STYLES["gained"].color
DECREASE_COLOR = BOUNDARY_CHANGE_STYLES["lost"].color

GLOBAL_DEFINITION = "It changed as the whole genome did, and not significantly beyond that."
