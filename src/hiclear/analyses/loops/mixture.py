"""The empirical Bayes model that turns the candidates' evidence into posterior probabilities.

A candidate is a loop with the prior probability

    sigmoid(ceiling + link_weight * is_linked) * sigmoid(score + offset + link_weight * is_linked)

The second factor says whether it is a likely locus for a loop, as every domain's corner does. The first is the
fraction of such loci that have one. Both are fitted to the Bayes factors of all the candidates, so where the corners
have no spots on average, the first falls to zero and no score can make a call.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from hiclear.analyses.loops.evidence import Evidence

# Normal priors of the offset, ceiling and link weight, and of the log odds of a medium and a strong loop to a weak one.
_PRIOR_MEANS = np.array([0.0, 2.5, 0.0, -1.5, -3.0])
_PRIOR_STDS = np.array([1.5, 2.0, 2.0, 1.5, 1.5])


class Mixture(NamedTuple):
    offset: float
    ceiling: float
    link_weight: float
    effect_fractions: np.ndarray
    log_likelihood_ratio: float  # against a map with no loops, less the penalty of the parameters' priors

    def compute_log_odds(self, evidence: Evidence) -> np.ndarray:
        """Return each candidate's posterior log odds of being a loop."""
        link_term = self.link_weight * evidence.is_linked
        prior = expit(self.ceiling + link_term) * expit(evidence.score + self.offset + link_term)
        return np.log(prior / (1 - prior) * (evidence.bayes_factors * self.effect_fractions).sum(axis=1) + 1e-300)


def fit_mixture(evidence: Evidence) -> Mixture:
    """Return the maximum a posteriori parameters for the candidates of all chromosomes."""
    bayes_factors = np.ascontiguousarray(evidence.bayes_factors.T)
    is_linked = evidence.is_linked
    score = evidence.score.astype(float)

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        offset, ceiling, link_weight, *effect_log_odds = parameters
        fractions = softmax([0, *effect_log_odds])
        loop_fraction = np.where(is_linked, expit(ceiling + link_weight), expit(ceiling))
        locus_probability = expit(score + offset + link_weight * is_linked)
        prior = loop_fraction * locus_probability
        bayes_factor = np.einsum("e,ec->c", fractions, bayes_factors)
        likelihood = 1 + prior * (bayes_factor - 1)
        slope = evidence.weight * prior / likelihood
        residual = slope * (bayes_factor - 1)
        offset_terms = residual * (1 - locus_probability)
        ceiling_terms = residual * (1 - loop_fraction)
        effect_terms = np.einsum("ec,c->e", bayes_factors, slope)
        effect_gradient = fractions * (effect_terms - (fractions * effect_terms).sum())
        link_gradient = offset_terms[is_linked].sum() + ceiling_terms[is_linked].sum()
        gradient = np.array([offset_terms.sum(), ceiling_terms.sum(), link_gradient, *effect_gradient[1:]])
        loss = (
            0.5 * (((parameters - _PRIOR_MEANS) / _PRIOR_STDS) ** 2).sum()
            - (evidence.weight * np.log(likelihood)).sum()
        )
        return loss, (parameters - _PRIOR_MEANS) / _PRIOR_STDS**2 - gradient

    # The bounds keep every prior below 1 in floating point.
    fit = minimize(compute_loss, _PRIOR_MEANS, jac=True, method="L-BFGS-B", bounds=[(-12, 12)] * len(_PRIOR_MEANS))
    offset, ceiling, link_weight, *effect_log_odds = fit.x.tolist()
    return Mixture(offset, ceiling, link_weight, softmax([0, *effect_log_odds]), -float(fit.fun))
