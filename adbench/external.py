"""A second source as the test set."""

from adbench.cohort import Cohort

HOLDOUT = "source=--test-data"


def with_test_set(cohort: Cohort, test: Cohort) -> Cohort:
    raise NotImplementedError
