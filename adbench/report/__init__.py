"""The leaderboard files and the report, made from a result folder. See docs/report.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from adbench.config.registry import Registry
from adbench.report import frames
from adbench.report.document import Document
from adbench.report.extras import Analyst
from adbench.report.figures.files import figure_files, start_helpers
from adbench.report.formats.latex import latex
from adbench.report.formats.markdown import markdown
from adbench.report.formats.terminal import terminal
from adbench.report.outline import document_of
from adbench.report.page import notebook, page
from adbench.report.predictions import predictions
from adbench.report.sections.embeddings import TSNE
from adbench.runner.progress import say
from adbench.scores.results import score_store
from adbench.store.folder import Store


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    leaderboard: pd.DataFrame  # as leaderboard.csv
    comparisons: pd.DataFrame  # as comparisons.csv
    clinical: pd.DataFrame  # as clinical.csv
    complete: bool  # whether every planned fit is stored
    text: str  # for a terminal
    _document: Document
    _store: Store

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every out-of-fold prediction. They are as private as the data."""
        return predictions(self._store)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return notebook(self._document)


def write_report(store: Store, registry: Registry, *, figures: bool = True) -> Report:
    """Without `figures` there is no report.html either, and those of earlier reports go."""
    if figures:
        start_helpers()
    results = score_store(store, registry.metrics)
    analyses = {"t-SNE": TSNE, **registry.analyses}
    analyst = Analyst(store, {n: a for n, a in analyses.items() if figures or not a.figures_only})
    names = {s.name: s.meaning for words in registry.vocabularies.values() for s in words.stages}
    document = document_of(results, analyst, names)
    tables = {
        "leaderboard": frames.leaderboard(results),
        "comparisons": frames.comparisons(results),
        "clinical": frames.clinical(results),
    }

    def files() -> Iterator[tuple[str, bytes]]:
        yield from ((f"{name}.csv", frames.csv(table).encode()) for name, table in tables.items())
        yield "leaderboard.md", markdown(document).encode()
        yield "leaderboard.tex", latex(document).encode()
        if figures:
            yield "report.html", page(document).encode()
            yield from figure_files(document)

    store.publish(files())
    for theirs, ours in store.diverted.items():
        say(f"Kept {store.folder / theirs}, which you wrote or edited. The new one is {ours}.")
    faults = [
        *(f"Metric {name}: {error!r}" for name, error in results.scorer.faults.items()),
        *(f"Analysis {name}: {error!r}" for name, error in analyst.faults.items()),
    ]
    return Report(
        **tables,
        complete=not any(row.failed for row in results.rows),
        text=terminal(results, document.cautions + faults),
        _document=document,
        _store=store,
    )
