"""The index of a result folder: which stored fits make up which rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from adbench.digest import checksum
from adbench.store.records import Entry, Platform, Run

# The protocol of formats 1 and 2, where their suite does not say otherwise.
EARLIER_PROTOCOL = {
    "protocol.top": 15,
    "protocol.decision": "largest",
    "protocol.preprocessing": "median",
}


@dataclass(frozen=True)
class Index:
    run: Run
    entries: tuple[Entry, ...]
    labels: dict[str, str] = field(default_factory=dict)  # each dataset's file of labels

    def to_json(self) -> bytes:
        """The first field is the checksum of all that follows it."""
        rest = TypeAdapter(Index).dump_json(self).removeprefix(b"{")
        return b'{"checksum":"%s",%s' % (checksum(rest).encode(), rest)

    @staticmethod
    def from_json(content: bytes) -> Index:
        """Raises `ValueError` if it is damaged."""
        found = re.match(rb'\{"checksum":"([^"]*)",', content)
        if found and found[1].decode() != checksum(content[found.end() :]):
            raise ValueError("the checksum is wrong")
        index = TypeAdapter(Index).validate_json(content)
        return index if index.run.format >= 3 else _completed(index)


def _completed(index: Index) -> Index:
    """An index of format 1 or 2, with what those left unsaid."""
    run = index.run
    suite = run.suite.model_copy(update={"set": EARLIER_PROTOCOL | run.suite.set})
    platforms = (Platform(run.versions, run.hardware),)
    entries = tuple(replace(entry, platforms=platforms) for entry in index.entries)
    return replace(index, run=replace(run, suite=suite), entries=entries)


def with_provenance(run: Run, entries: Sequence[Entry]) -> Run:
    """The run's record, stating what made these rows' fits and not what is installed today."""
    platforms = [platform for entry in entries for platform in entry.platforms]
    mixed = dict.fromkeys(filter(None, map(_mixture, entries)))
    return replace(
        run,
        versions=_joined(platform.versions for platform in platforms) or run.versions,
        hardware=_joined(platform.hardware for platform in platforms) or run.hardware,
        chosen={entry.title: entry.chosen for entry in entries if entry.chosen},
        notes=tuple(dict.fromkeys([*run.notes, *mixed])),
    )


def _mixture(entry: Entry) -> str:
    """A sentence on how a row's fits differ in what made them, if they do."""
    made = [
        p.versions | {"device": p.hardware.get("gpu") or p.hardware.get("cpu", "")}
        for p in entry.platforms
    ]
    values = _joined(made)
    differing = [f"{name} {values[name]}" for name in values if values[name] != made[0].get(name)]
    if not differing:
        return ""
    return f"The fits of {entry.method} were not all made alike: {'; '.join(differing)}."


def _joined(records: Iterable[Mapping[str, str]]) -> dict[str, str]:
    values: dict[str, dict[str, None]] = {}
    for record in records:
        for name, value in record.items():
            values.setdefault(name, {})[value] = None
    return {name: " / ".join(found) for name, found in values.items()}
