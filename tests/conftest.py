from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from hiclear.cli.main import hiclear
from hiclear.io.maps import hictk_helper  # noqa: F401  (before any test imports hictkpy, whose logger would take a core)

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Property-based tests are seeded, and never timed.
settings.register_profile("hiclear", derandomize=True, database=None, deadline=None)
settings.load_profile("hiclear")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED


@pytest.fixture
def cli():
    """Run the command line in this process. A crash is raised, never mistaken for a rejection."""
    return lambda *arguments: CliRunner().invoke(hiclear, [str(a) for a in arguments], catch_exceptions=False)
