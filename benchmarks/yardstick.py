"""The real data and the independent scorer, which lie beside the checkout."""

import importlib.util
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"


def load_scorer():
    path = SHARED / "yardstick" / "score.py"
    if not path.exists():
        sys.exit("Skipped: the real data and the yardstick in ../shared are absent.")
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location("score", path)
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    return scorer
