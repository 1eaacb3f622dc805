"""The regression that combines the smoothers: a multilayer perceptron with one hidden layer and a Poisson loss.

The hidden layer lets the smoothers' weights depend on coverage, on distance and on local structure, such as a loop.
The activation is squareplus (Barron 2021). A ReLU's gradient is discontinuous, so its training amplifies the rounding
differences between CPUs until they change the estimates.
"""

from dataclasses import dataclass

import numpy as np

from hiclear.core.jit import jit_compile, jit_inline

_HIDDEN_UNITS = 16
_SQUAREPLUS_OFFSET = 0.1  # 0 gives a ReLU
_STEP_COUNT = 2500
_WARMUP_STEPS = 50
_BATCH_SIZE = 2048
_STANDARDIZATION_SAMPLE_SIZE = 50_000
_LEARNING_RATE = 0.005  # at four times this rate, training amplifies rounding differences
_WEIGHT_DECAY = 0.05
_MAX_LOG_ENRICHMENT = 6.0
_PIXELS_PER_CHUNK = 8192


@jit_inline
def _compute_squareplus(value: float) -> tuple[float, float]:
    """Return the activation of `value`, and its derivative."""
    root = np.sqrt(value * value + np.float32(_SQUAREPLUS_OFFSET))
    activation = np.float32(0.5) * (value + root)
    return activation, activation / root


@jit_compile
def _activate_with_derivatives(hidden: np.ndarray, derivatives: np.ndarray) -> None:
    """Apply the activation in place to all rows of `hidden` but the last, which is the linear term."""
    for unit in range(len(hidden) - 1):
        values = hidden[unit]
        unit_derivatives = derivatives[unit]
        for i in range(len(values)):
            values[i], unit_derivatives[i] = _compute_squareplus(values[i])


@jit_compile
def _sum_activations(hidden: np.ndarray, offsets: np.ndarray, output_weights: np.ndarray) -> np.ndarray:
    output = hidden[-1] + offsets[-1]
    for unit in range(len(hidden) - 1):
        values = hidden[unit]
        for i in range(len(values)):
            output[i] += output_weights[unit] * _compute_squareplus(values[i] + offsets[unit])[0]
    return output


@dataclass(frozen=True)
class PoissonMlp:
    """log(enrichment) = output_weights @ squareplus(input_weights @ features + offsets), plus a linear term."""

    input_weights: np.ndarray  # the last row is the linear term, which bypasses the activation
    offsets: np.ndarray
    output_weights: np.ndarray
    log_expected_range: tuple[float, float]  # of the last feature; the model does not extrapolate beyond it

    def predict_enrichment(self, features: np.ndarray) -> np.ndarray:
        """Return estimate / expected for `features` of shape (features, ...). The last feature is clipped in place."""
        flat_features = features.reshape(len(features), -1)
        flat_features[-1].clip(*self.log_expected_range, out=flat_features[-1])
        output = np.empty(flat_features.shape[1], np.float32)
        for start in range(0, len(output), _PIXELS_PER_CHUNK):
            chunk = slice(start, start + _PIXELS_PER_CHUNK)
            hidden = self.input_weights @ flat_features[:, chunk]
            output[chunk] = _sum_activations(hidden, self.offsets, self.output_weights)
        return np.exp(output.clip(-_MAX_LOG_ENRICHMENT, _MAX_LOG_ENRICHMENT)).reshape(features.shape[1:])


def fit_poisson_mlp(
    features: np.ndarray, expected: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> PoissonMlp:
    """Fit `counts` ~ Poisson(`expected` * enrichment) with AdamW. `features` has shape (pixels, features)."""
    pixel_count, feature_count = features.shape
    order = rng.permutation(pixel_count)
    batches = np.resize(order, (-(-pixel_count // _BATCH_SIZE), _BATCH_SIZE))
    feature_sample = features[order[:_STANDARDIZATION_SAMPLE_SIZE]]
    feature_mean = feature_sample.mean(axis=0)
    feature_std = feature_sample.std(axis=0) + 1e-3
    # A batch has a row for each feature, and a row of ones for the offsets.
    inputs = np.ones((len(batches), feature_count + 1, _BATCH_SIZE), np.float32)
    for batch_inputs, pixels in zip(inputs, batches, strict=True):
        batch_inputs[:-1] = ((features[pixels] - feature_mean) / feature_std).T
    batch_expected = expected[batches]
    batch_counts = counts[batches]

    # A row for each hidden unit and one for the linear term. The last column is the row's weight in the output.
    weights = np.zeros((_HIDDEN_UNITS + 1, feature_count + 2), np.float32)
    input_weights = weights[:, :-1]
    output_weights = weights[:, -1]
    input_weights[:-1, :-1] = rng.normal(0, 0.5 / np.sqrt(feature_count), (_HIDDEN_UNITS, feature_count))
    derivatives = np.ones((_HIDDEN_UNITS + 1, _BATCH_SIZE), np.float32)
    first_moment, second_moment, gradient = np.zeros((3, *weights.shape), np.float32)
    for step in range(1, _STEP_COUNT + 1):
        output_weights[-1] = 1
        batch = step % len(batches)
        hidden = input_weights @ inputs[batch]
        _activate_with_derivatives(hidden, derivatives)
        predicted = batch_expected[batch] * np.exp(np.minimum(output_weights @ hidden, _MAX_LOG_ENRICHMENT))
        residuals = predicted - batch_counts[batch]
        gradient[:, :-1] = output_weights[:, None] * ((derivatives * residuals) @ inputs[batch].T)
        gradient[:, -1] = hidden @ residuals
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.01 * (gradient**2 - second_moment)
        learning_rate = _LEARNING_RATE * (1 - step / _STEP_COUNT) * min(1, step / _WARMUP_STEPS)
        update = first_moment / (np.sqrt(second_moment / (1 - 0.99**step)) + 1e-6)
        weights -= learning_rate * (update + _WEIGHT_DECAY * weights)

    # Absorb the standardization into the parameters.
    unscaled_weights = input_weights[:, :-1] / feature_std
    return PoissonMlp(
        input_weights=unscaled_weights,
        offsets=input_weights[:, -1] - unscaled_weights @ feature_mean,
        output_weights=output_weights[:-1].copy(),
        log_expected_range=(float(features[:, -1].min()), float(features[:, -1].max()) + 0.25),
    )
