"""Results are unchanged by writing and loading."""

import numpy as np
import pandas as pd
import pytest

import hiclear


@pytest.mark.parametrize("names", [None, ["=1+1", "NA", "#tag", "007", *"abcdefgh"]])
def test_network_result_round_trip(tmp_path, names):
    matrix = hiclear.simulate_network(nodes=12, communities=2, noise=0.1).views[0]
    result = hiclear.network(matrix if names is None else pd.DataFrame(matrix, names, names), output=tmp_path / "out")
    loaded = hiclear.load(tmp_path / "out")
    assert repr(loaded) == repr(result) == "<NetworkResult: 2 communities among 12 nodes>"
    pd.testing.assert_frame_equal(loaded.communities, result.communities)
    np.testing.assert_allclose(loaded.matrix.toarray(), result.matrix.toarray(), rtol=1e-5)
    assert loaded.run["converged"] is None


def test_simulated_network_round_trip(tmp_path):
    simulated = hiclear.simulate_network(
        nodes=20, communities=2, noise=[1, 2], links=0.2, output=tmp_path / "simulated"
    )
    loaded = hiclear.load(tmp_path / "simulated")
    pd.testing.assert_frame_equal(loaded.truth, simulated.truth)
    assert not (loaded.links != simulated.links).nnz
    np.testing.assert_allclose([view.toarray() for view in loaded.views], simulated.views, rtol=1e-5)
