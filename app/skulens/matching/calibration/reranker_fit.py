"""The weights of the second look, fitted to held-out lookups as a softmax over each one's contenders."""

import numpy as np
from scipy.optimize import minimize

from skulens.matching.confidence import softmax
from skulens.matching.references import Flags, Floats

# Of the first look's logit, and then of each of `reranker.terms`. A small catalogue stays near these.
_PRIOR_MEAN = np.array([3.0, 6.0, 4.0, 1.0, 0.5, 1.0, 0.0, 0.0, 0.0])
_PRIOR_STD = np.array([1.0, 3.0, 2.0, 1.0, 0.5, 1.0, 3.0, 2.0, 1.0])
_LABEL_NOISE = 0.01  # added to the right SKU's probability, so that a wrong label cannot pull far


def fit_reranker_weights(inputs: Floats, is_true_sku: Flags, weights: Floats) -> Floats:
    """Return the maximum a posteriori weight of each term, in the first look's logits.

    `inputs` is (lookups, contenders, 1 + terms), with the logit first, and is NaN where a lookup has fewer contenders.
    `weights` says how much each lookup counts. No score of likeness gets a negative weight.
    """
    filled, weights = np.nan_to_num(inputs), weights * is_true_sku.any(axis=1)

    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        probabilities, offset = softmax(inputs @ values), (values - _PRIOR_MEAN) / _PRIOR_STD
        right = (probabilities * is_true_sku).sum(axis=1, keepdims=True)
        slopes = weights[:, None] * probabilities * (is_true_sku - right) / (right + _LABEL_NOISE)
        loss = offset @ offset / 2 - weights @ np.log(right[:, 0] + _LABEL_NOISE)
        return float(loss), offset / _PRIOR_STD - np.einsum("lc,lct->t", slopes, filled)

    bounds = [(1.5, None), *[(0, None)] * 3, *[(None, None)] * 5]
    scale, *others = minimize(loss_and_gradient, _PRIOR_MEAN, jac=True, bounds=bounds).x
    return np.asarray(np.array(others) / scale)
