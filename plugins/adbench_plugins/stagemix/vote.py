"""How far to trust each expert, judged on labelled people that it did not see."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_softmax, softmax

FOLDS = 5
LOG_SHARPNESS = np.linspace(-2.5, 1.5, 17)  # sharpness multiplies an expert's log-likelihoods
LOG_SHARPNESS_PRIOR = -((LOG_SHARPNESS / 0.5) ** 2) / 2
CAUTION = 0.3  # a power on the held-out likelihood, so that a lucky expert does not take all


def held_out(y: np.ndarray, people: np.ndarray) -> Iterator[np.ndarray]:
    """Stratified folds of whole people, as row masks. Every class keeps someone to train on."""
    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    fold = np.lexsort((first, y[first])).argsort()[person] % FOLDS
    for held in fold == np.arange(FOLDS)[:, None]:
        last_of_class = ~np.isin(y, y[~held])
        held &= ~np.isin(person, person[last_of_class])
        if held.any():
            yield held


def judge(
    evidence: np.ndarray, y: np.ndarray, log_prior: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each expert's sharpness and weight, from held-out `evidence`: experts × rows × classes."""

    def fit(sharpness: np.ndarray) -> np.ndarray:
        log_p = log_softmax(sharpness[..., None, None] * evidence + log_prior, axis=-1)
        return np.maximum(log_p[:, np.arange(len(y)), y], np.log(1e-9)).sum(1)

    fits = np.transpose([fit(sharpness) for sharpness in np.exp(LOG_SHARPNESS)])
    sharpness = np.exp(softmax(fits + LOG_SHARPNESS_PRIOR, axis=1) @ LOG_SHARPNESS)
    return sharpness, softmax(np.log(trust) + CAUTION * fit(sharpness))
