"""The fit of the denoiser's regression."""

import numpy as np

from hiclear.analyses.denoise.poisson_mlp import fit_poisson_mlp


def test_the_fit_is_accurate_and_does_not_amplify_rounding_differences():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(40_000, 1))
    features = (signal + rng.normal(size=(len(signal), 8))).astype(np.float32)
    enrichment = np.exp(0.4 * abs(features[:, 0]) - 0.2 * features[:, 1])
    expected = np.full(len(signal), 3, np.float32)
    counts = rng.poisson(expected * enrichment).astype(np.float32)
    first, second = (
        fit_poisson_mlp(inputs, expected, counts, np.random.default_rng(1)).predict_enrichment(features.T.copy())
        for inputs in (features, np.nextafter(features, np.float32(np.inf)))
    )
    assert np.median(abs(first / enrichment - 1)) < 0.03
    np.testing.assert_allclose(first, second, rtol=1e-4)
