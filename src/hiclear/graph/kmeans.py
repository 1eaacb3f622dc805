"""k-means clustering of a spectral embedding."""

import warnings

import numpy as np

from hiclear.graph.partitions import renumber_labels

_MIN_TRAINING_ROWS = 5000
_TRAINING_ROWS_PER_CLUSTER = 200


def cluster_embedding(
    basis: np.ndarray, cluster_count: int, rng: np.random.Generator, *, restart_count: int = 10
) -> np.ndarray:
    """Run k-means on the rows of `basis`, scaled to unit length, and return their labels.

    There are fewer than `cluster_count` labels if there are fewer distinct rows.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    rows = basis / np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), np.finfo(basis.dtype).tiny)
    training_size = max(_MIN_TRAINING_ROWS, _TRAINING_ROWS_PER_CLUSTER * cluster_count)
    training_rows = rows[rng.permutation(len(rows))[:training_size]]
    model = KMeans(min(cluster_count, len(rows)), n_init=restart_count, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(), threadpool_limits(1, "openmp"):  # threads would sum in a non-deterministic order
        warnings.simplefilter("ignore", ConvergenceWarning)  # it only reports that there are fewer distinct rows
        return renumber_labels(model.fit(training_rows).predict(rows))
