"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import sys

import typer

from adbench.cli.cohorts import data, preprocess
from adbench.cli.models import fit, predict
from adbench.cli.plugins import check, list_, new
from adbench.cli.results import merge, report
from adbench.cli.running import run, tune
from adbench.errors import InputError

app = typer.Typer(
    help="Benchmark methods for diagnostic classification on your own cohort.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they can print local variables, and so patient data
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, data, report, list_, new, check, fit, predict, tune, merge, preprocess):
    app.command(command.__name__.removesuffix("_"))(command)


def main() -> None:
    gc.set_threshold(50_000)  # importing creates many objects, and hardly any garbage
    # Python would search all of torch for garbage as it exits. Triton reports leaks if it does not.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        print(f"Error: {error.strerror or error}{place}. Finished work is kept.", file=sys.stderr)
        sys.exit(2)
