"""Telling the user how far a run has come."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn
from rich.text import Text

from adbench.fits.jobs import Task

LOG_EVERY = 30  # seconds between lines where there is no terminal


def say(text: str) -> None:
    Console(stderr=True).print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


class Clock(ProgressColumn):
    """Time left: each method's estimated cost, corrected by how long its finished fits took."""

    def __init__(self, tasks: Iterable[Task], workers: int) -> None:
        super().__init__()
        self.workers, self.last = workers, time.monotonic()
        self.left: Counter[str] = Counter()
        self.expected: Counter[str] = Counter()
        self.spent: Counter[str] = Counter()
        for task in tasks:
            self.left[task.name] += task.cost  # type: ignore[assignment]

    def finish(self, task: Task, seconds: float) -> None:
        self.left[task.name] -= task.cost  # type: ignore[assignment]
        self.expected[task.name] += task.cost  # type: ignore[assignment]
        self.spent[task.name] += seconds  # type: ignore[assignment]
        self.last = time.monotonic()

    def render(self, _: object = None) -> Text:
        usual = (self.spent.total() + 1) / (self.expected.total() + 1)
        work = sum(
            cost * (self.spent[name] / self.expected[name] if self.expected[name] else usual)
            for name, cost in self.left.items()
        )
        return Text(f"about {duration(work / self.workers - (time.monotonic() - self.last))} left")


@contextmanager
def progress(tasks: list[Task], workers: int) -> Iterator[Callable[[Task, float], None]]:
    """Yield the function to call with each finished task and its seconds."""
    console, clock, logged = Console(stderr=True), Clock(tasks, workers), time.monotonic()
    live = console.is_terminal or console.is_jupyter
    columns = "Fitting", BarColumn(), MofNCompleteColumn(), clock
    with Progress(
        *columns, console=console, transient=True, disable=not live, refresh_per_second=2
    ) as bar:
        job = bar.add_task("", total=len(tasks))

        def advance(task: Task, seconds: float) -> None:
            nonlocal logged
            clock.finish(task, seconds)
            bar.advance(job)
            if not live and time.monotonic() - logged > LOG_EVERY:
                logged = time.monotonic()
                say(f"{bar.tasks[0].completed:.0f}/{len(tasks)} fits, {clock.render()}")

        yield advance
