"""Tables of test scores: a synthetic cohort, the user's own, and open cohorts."""

import adbench


@adbench.hookimpl
def adbench_datasets() -> dict[str, object]:
    from adbench_plugins.datasets.open_cohorts import AdCsf, Paquid, WuAdrc
    from adbench_plugins.datasets.synthetic import Synthetic
    from adbench_plugins.datasets.table import Table

    return {
        "synthetic": Synthetic(),
        "table": Table(),
        "wu-adrc": WuAdrc(),
        "paquid": Paquid(),
        "ad-csf": AdCsf(),
    }
