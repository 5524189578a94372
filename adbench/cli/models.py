"""`adbench fit` and `adbench predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from adbench.cli import options
from adbench.cli.options import completing, data_option, option, with_options

METHOD = typer.Option(
    metavar="NAME", help="The method to train.", autocompletion=completing("methods")
)
TRAINING = {
    "data": data_option("PATH", "The cohort to train on.", Path),
    "dataset": options.DATASET,
    "seed": option("N", "The seed of the training.", int),
    "device": option("auto|cpu|cuda", "By default a network uses any GPU."),
    "settings": options.SETTINGS,
    "plugins": options.PLUGINS,
    **options.COLUMNS,
}


@with_options(**TRAINING)
def fit(
    method: Annotated[str, METHOD],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the model goes.")],
    **given: Any,
) -> None:
    """Train one method on a cohort, and save it as a model that a colleague can use."""
    from adbench.api.prediction import fit

    print(fit(method, out=out, **given).card)
    print(f"Wrote {out}, which only you can read.")


@with_options(
    model=option("FILE", "A model from `adbench fit`.", Path),
    method=Annotated[str | None, METHOD],
    **TRAINING,
)
def predict(
    new: Annotated[Path, typer.Option(metavar="PATH", help="The table or scans to classify.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where their probabilities go.")],
    **given: Any,
) -> None:
    """Write class probabilities for new people, from a saved model or a method trained now."""
    from adbench.api.prediction import predict
    from adbench.contracts.model import NO_DEVICE

    table = predict(new=new, out=out, **given)
    print(f"Wrote {len(table):,} rows to {out}, which only you can read.\n{NO_DEVICE}")
