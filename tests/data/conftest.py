import numpy as np
import pandas as pd
import pytest

from adbench.loading import load, source_of
from adbench.registry import Registry


@pytest.fixture(scope="session")
def read():
    """Load a cohort as the commands do."""
    registry = Registry()

    def cohort(data=None, dataset=None, settings=None, **columns):
        return load(registry, source_of(data, **columns), dataset, settings).cohort

    return cohort


@pytest.fixture
def clinic():
    """A clean table of 60 people."""
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    return pd.DataFrame(
        {
            "dx": np.array(["NC", "MCI", "AD"])[y],
            "age": rng.normal(74, 6, 60).round(1),
            "mmse": (29.0 - 2 * y - rng.integers(0, 6, 60)),
            "volume": rng.normal(3300, 400, 60).round(2),
            "recall": rng.normal(-y, 1).round(3),
        }
    )
