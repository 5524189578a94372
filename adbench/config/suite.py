"""Suite files: what to run, on what, and how often."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from adbench.config.registry import Registry
from adbench.errors import InputError, unknown

Budget = PositiveInt | Literal["all"]


def _dotted(table: Any) -> Any:
    """TOML reads `METHOD.steps = 1` as nested tables; settings are flat."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and "." not in key:
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat[key] = value
    return flat


Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Named = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
Budgets = Annotated[list[Budget], Listed]
Settings = Annotated[dict[str, Any], BeforeValidator(_dotted)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(_Table):
    """One of the suite's own datasets."""

    name: str
    budgets: Budgets = []  # in place of the suite's
    set: Settings = {}


class Sweep(_Table):
    """Further rows for some methods: one per value of `setting`, and one per item of `variants`."""

    title: str = ""
    methods: list[str]
    setting: str = ""
    values: list[Any] = []
    variants: list[Settings] = []
    extras: dict[str, PositiveInt] = {}

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if bool(self.setting) != bool(self.values) or not self.changes:
            raise ValueError("give `setting` with `values`, or `variants`")
        return self

    @property
    def changes(self) -> list[dict[str, Any]]:
        return [{self.setting: value} for value in self.values] + self.variants


class Published(_Table):
    """A paper's figures, shown beside results on the dataset plugin named here."""

    dataset: str
    classes: list[str] = []  # their task; all of the dataset's classes if empty
    citation: str
    notes: list[str] = []
    rows: list[dict[str, str | int | float]]  # each has `budget` and `method`, then its columns


class Prognosis(_Table):
    """Defaults for the options of these names."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    outcome: str
    horizon: str
    time: str | None = None
    start: str | None = None


class Suite(_Table):
    name: str
    description: str = ""
    starter: Literal["table", "volume", ""] = Field("", exclude=True)  # `adbench new` suggests it
    datasets: list[Annotated[Data, Named]] = []
    methods: Annotated[list[str], Field(min_length=1)]
    reference: str = ""  # one of the methods, also fitted on all labels
    twins: bool = True  # also fit each method with its labelled inputs in place of the pool
    budgets: Budgets = []  # people with labels; empty suits them to the cohort's size
    folds: Annotated[int, Field(ge=2, le=1000)] = 5
    draws: Annotated[int, Field(ge=1, le=10_000)] = 20
    seed: int = 0
    tasks: Annotated[list[list[str]], Field(min_length=1)] = [[]]  # [] is every class
    drop: list[str] = []  # features to leave out, as shell patterns
    prognosis: Prognosis | None = None
    parts: list[Literal["test", "train"]] = ["test"]
    rank_by: str = ""  # a metric; empty takes the one marked primary
    extras: dict[str, PositiveInt] = {}  # kind of extra output: on how many draws
    set: Settings = {}
    sweep: list[Sweep] = []
    published: Published | None = None

    @field_validator("datasets")
    @classmethod
    def _each_once(cls, datasets: list[Data]) -> list[Data]:
        if len({data.name for data in datasets}) < len(datasets):
            raise ValueError("list each dataset once, and run other settings into another --out")
        return datasets


def load_suite(name: str | Path, registry: Registry, overrides: Mapping[str, Any]) -> Suite:
    """A registered suite or a suite file, with the user's options laid over it."""
    return suite_of(read_suite(name, registry), overrides)


def suite_of(own: Mapping[str, Any], overrides: Mapping[str, Any]) -> Suite:
    table = _merged(own, overrides)
    if any(method.startswith("+") for method in overrides.get("methods", ())):
        listed = [*own.get("methods", ()), *table["methods"]]
        table["methods"] = list(dict.fromkeys(str(m).removeprefix("+") for m in listed))
    try:
        suite = Suite.model_validate(table)
    except ValidationError as error:
        raise _explained(error, table["name"]) from None
    if "budgets" in overrides:
        datasets = [data.model_copy(update={"budgets": []}) for data in suite.datasets]
        suite = suite.model_copy(update={"datasets": datasets})
    return suite


def is_suite_file(name: object) -> bool:
    return str(name).lower().endswith(".toml")


def read_suite(
    name: str | Path, registry: Registry, trail: tuple[Path, ...] = ()
) -> dict[str, Any]:
    """A suite's keys as written, over those of any that it extends."""
    is_file = is_suite_file(name)
    folder = trail[-1].parent if trail else Path()
    path = folder / Path(name).expanduser() if is_file else Path(registry.suites[str(name)])
    path = path.resolve()
    if path in trail:
        raise InputError(f"Suite {path.name} extends itself. Remove one of the `extends` lines.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the suite {name} as UTF-8 TOML: {error}") from None
    parent = table.pop("extends", None)
    base = {} if parent is None else read_suite(str(parent), registry, (*trail, path))
    base.pop("starter", None)
    return _merged(base, {"name": path.stem if is_file else str(name)} | table)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Keys replace the base's, but settings are merged. `steps` replaces `METHOD.steps` too."""
    old, new = (_dotted(table.get("set", {})) for table in (base, over))
    if not isinstance(new, dict):
        raise InputError("In a suite, `set` is a table of settings. Put them under [set].")
    kept = {
        key: value
        for key, value in old.items()
        if key.startswith(("dataset.", "protocol.")) or key.rpartition(".")[2] not in new
    }
    return {**base, **over, "set": kept | new}


def _explained(error: ValidationError, suite: str) -> InputError:
    fault = error.errors()[0]
    key = str(fault["loc"][0])
    if key not in Suite.model_fields:
        return unknown("suite key", key, [*Suite.model_fields, "extends"])
    if key == "budgets":
        return InputError(f"A budget is a number of people or 'all', not {fault['input']!r}.")
    place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return InputError(f"Suite {suite}: {place}: {cause}.")
