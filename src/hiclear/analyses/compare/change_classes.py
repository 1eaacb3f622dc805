"""The values of the column `change`."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

type ConditionName = Literal["a", "b"]
CONDITIONS: tuple[ConditionName, ConditionName] = ("a", "b")

UNCHANGED_CLASSES = ("global", "same", "undetermined")  # of sites without a significant local change
BOUNDARY_CHANGE_COLOURS = {
    "gained": "213,94,0",
    "stronger": "230,159,0",
    "weaker": "86,180,233",
    "lost": "0,114,178",
    "shifted": "0,158,115",
    "more_insulated": "204,121,167",
    "less_insulated": "106,90,205",
}
BOUNDARY_CHANGE_CLASSES = (*BOUNDARY_CHANGE_COLOURS, *UNCHANGED_CLASSES)
DOMAIN_CHANGE_CLASSES = ("merged", "split", "more", "fewer", *UNCHANGED_CLASSES)
LOOP_CHANGE_CLASSES = ("gained", "stronger", "weaker", "lost", *UNCHANGED_CLASSES)
# The local changes among more than two conditions: any difference, and a trend that only its own test detects.
UNDIRECTED_CLASSES = ("changed", "trend")


def count_classes(change_column: np.ndarray, change_classes: Iterable[str]) -> dict[str, int]:
    return {name: int((change_column == name).sum()) for name in change_classes}
