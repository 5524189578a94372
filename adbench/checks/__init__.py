"""`adbench.check`: the contract that every method, dataset and metric must keep."""

from typing import Any

from adbench.checks.findings import Findings


def check(*things: Any, **options: Any) -> Findings:
    """Check names, objects, or mappings of names to objects; by default, all that `plugins` offer.

    The options are `settings` and `plugins` and, for any dataset, `data` and the column options of
    `adbench.run`.
    """
    # Imported late, as the fresh process imports this package and should start quickly.
    from adbench.checks.targets import run_checks

    return Findings(tuple(run_checks(things, **options)))
