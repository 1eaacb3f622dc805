"""`plot` and `report` on the directory of a batch."""

import pandas as pd
import pytest
from matplotlib.text import Text

import hiclear


@pytest.fixture
def batch(tmp_path):
    for name, seed in (("wt", 0), ("mutant", 1)):
        hiclear.simulate_map(length="5Mb", resolution="25kb", seed=seed, output=tmp_path / name)
    maps = [tmp_path / name / "map.cool" for name in ("wt", "mutant", "absent")]
    return hiclear.batch(pd.DataFrame({"sample": ["wt", "mutant", "<broken>"], "map": maps}), tmp_path / "calls")


def list_texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def test_each_finished_sample_gets_a_panel(batch):
    for source in (batch, batch.directory):
        texts = list_texts(hiclear.plot(source, region="chr1:1Mb-4Mb"))
        assert {"wt", "mutant"} <= texts
        assert "<broken>" not in texts
    assert {"First", "Second"} <= list_texts(hiclear.plot(batch, labels=["First", "Second"]))


def test_the_report_names_failures_and_survives_a_missing_map(batch, tmp_path):
    page = hiclear.report(batch.directory).read_text()
    assert "&lt;broken&gt;: " in page
    assert "2 of 3 samples finished" in page
    assert "data:image/png" in page
    (tmp_path / "wt/map.cool").unlink()
    assert "The maps are not shown" in hiclear.report(batch.directory).read_text()


def test_a_batch_without_a_finished_sample_has_a_report_but_no_figure(tmp_path):
    hiclear.batch(pd.DataFrame({"sample": ["a"], "map": [tmp_path / "absent.cool"]}), tmp_path / "calls")
    assert "0 of 1 sample finished" in hiclear.report(tmp_path / "calls").read_text()
    with pytest.raises(hiclear.InputError, match="has no finished sample"):
        hiclear.plot(tmp_path / "calls")
