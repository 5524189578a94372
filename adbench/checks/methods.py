"""The contract of a method."""

import warnings
from annotationlib import Format, get_annotations
from copy import deepcopy
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from adbench.checks.findings import NotApplicable, Rule, RuleBroken
from adbench.checks.fresh_process import Send
from adbench.checks.problems import Problem, make_problem
from adbench.config.lineup import usable
from adbench.config.scopes import Scope
from adbench.config.settings import configured, settings_of
from adbench.contracts.method import About, Method, Predictor, about, cost_of, predict, stacks
from adbench.errors import InputError
from adbench.runner.engines.shipping import ship
from adbench.store.fingerprint import code_of, fingerprint

# Only the rule on learning trains in full. The others lower these settings to save time.
SHORT_TRAINING = {"steps": 20, "epochs": 1}
MIN_ACCURACY = 0.8  # the accuracy to reach where chance is 0.5 and the classes never overlap
TOLERANCE = 1e-4


@dataclass
class MethodContract:
    name: str
    method: Any
    folder: Path
    send: Send

    def rules(self) -> list[Rule]:
        return [
            Rule("is a method whose fields are its settings", self.is_declared, essential=True),
            Rule("returns valid probabilities", self.is_valid, essential=True),
            Rule("same seed, same result", self.is_repeatable, essential=True),
            Rule("predicts a row the same in any batch", self.ignores_batch),
            Rule("carries nothing from one fit to the next", self.is_stateless, essential=True),
            Rule("stacked equals alone", self.stacks_exactly),
            Rule("travels to a worker", self.runs_in_fresh_process),
            Rule("learns an easy problem", self.learns),
        ]

    def is_declared(self) -> None:
        try:
            usable(self.name, self.method)
        except InputError as error:
            raise RuleBroken(error) from None
        if not isinstance(about(self.method), About):
            raise RuleBroken("`about` must be an adbench.About.")
        known = {f.name for f in fields(self.method)} if is_dataclass(self.method) else set()
        annotated = get_annotations(type(self.method), format=Format.STRING)
        if hidden := [n for n in annotated if n not in known and "ClassVar" not in annotated[n]]:
            raise RuleBroken(f"--set cannot reach {hidden[0]}. Add @dataclass(frozen=True).")

    def is_valid(self) -> None:
        self.fitted = self._short_copy().fit(deepcopy(self.first.train))
        self.expected = _predicted(self.fitted, self.first)
        cost_of(self.method, self.first.train.x.shape, "cpu")

    def is_repeatable(self) -> None:
        if _differ(_fit_and_predict(self._short_copy(), self.first), self.expected):
            raise RuleBroken(
                "Two fits with one seed disagree. Seed every generator from train.seed, as in "
                "np.random.default_rng(train.seed); in a loss, draw from `step`. Keep nothing in "
                "globals or on the class."
            )

    def is_stateless(self) -> None:
        method = self._short_copy()
        before = fingerprint(method)
        _fit_and_predict(method, self.second)
        changed = fingerprint(method) != before
        try:
            shared = _differ(_predicted(self.fitted, self.first), self.expected)
        except ValueError:  # it now has the second problem's classes
            shared = True
        self.fitted = method.fit(deepcopy(self.first.train))
        if changed or shared or _differ(_predicted(self.fitted, self.first), self.expected):
            raise RuleBroken(
                "One fit affects another, so a split's labels could reach another's test. Build "
                "the model inside fit, and store nothing on `self`, on the class or in a global."
            )

    def ignores_batch(self) -> None:
        problem = self.first
        batches = np.arange(1), np.flatnonzero(problem.y == 0), np.arange(len(problem.y))[::-1]
        for rows in batches:
            if _differ(_predicted(self.fitted, problem, rows), self.expected[rows]):
                raise RuleBroken(
                    "A row's prediction depends on the rows beside it, or on earlier calls. "
                    "Compute means and scales in fit, and put networks in evaluation mode."
                )

    def stacks_exactly(self) -> str | None:
        if not stacks(self.method):
            raise NotApplicable("It trains one split at a time.")
        exact = {"precision": "float64"} if "precision" in settings_of(self.method) else {}
        method: Any = configured(self._short_copy(), exact, self.name)
        problems = [self._problem(3, seed, flip=seed % 2 == 1) for seed in (0, 3)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            together = method.fit_stack([problem.train for problem in problems])
        stacked = [_predicted(*pair) for pair in zip(together, problems, strict=True)]
        alone = (_fit_and_predict(method, problem) for problem in problems)
        if any(map(_differ, stacked, alone, strict=True)):
            raise RuleBroken(
                "A split trains differently beside another. Keep a network's random tensors in "
                "parameters or buffers, and what changes between steps in step.state."
            )
        slow = [str(w.message) for w in caught or () if "one split at a time" in str(w.message)]
        advice = (
            "Use torch.where or a mask in place of `if`, .item() and boolean indexing, and take "
            "random numbers from `step`, for dropout too."
        )
        return f"But it {slow[0]}.\n{advice}" if slow else None

    def runs_in_fresh_process(self) -> None:
        method = self._short_copy()
        try:
            code = code_of(method)
            scope = Scope(path=[], switches=code.scope.switches)  # on a cluster, without its folder
            parcel = ship((method, scope, self.first.train, self.first.x), [code])
        except Exception as error:
            raise RuleBroken(
                f"It cannot be sent: {error}. Open files, locks and connections inside fit."
            ) from None
        if isinstance(result := self.send(parcel), str):
            raise RuleBroken(
                f"{result}\nA worker has the installed packages and the modules named in your "
                "import statements, but nothing else from your folder."
            )
        if _differ(result, self.expected):
            raise RuleBroken(
                "It gives another result in a fresh process. Depend on nothing but `train` and "
                "the settings: not on earlier fits, the working folder or the order of a set."
            )

    def learns(self) -> None:
        if not about(self.method).learns:
            raise NotApplicable("It declares learns=False.")
        accuracy = _accuracy(_copy(self.method), self._problem(2, 2))
        # The second problem swaps the classes, to catch a fixed rule. A short fit is tried first.
        if accuracy >= MIN_ACCURACY and _accuracy(self._short_copy(), self.second) < MIN_ACCURACY:
            accuracy = _accuracy(_copy(self.method), self.second)
        if accuracy < MIN_ACCURACY:
            raise RuleBroken(
                f"Its accuracy is {accuracy:.0%} on two classes that never overlap. Check that "
                "column c is the probability of class c, the sign of the loss, and the length of "
                "training."
            )

    @cached_property
    def first(self) -> Problem:
        return self._problem(3, 0)

    @cached_property
    def second(self) -> Problem:
        return self._problem(2, 1, flip=True)

    def _problem(self, n_classes: int, seed: int, flip: bool = False) -> Problem:
        return make_problem(self.method, self.folder, n_classes, seed, flip)

    def _short_copy(self) -> Any:
        own = {name: n for name, n in settings_of(self.method).items() if isinstance(n, int)}
        lower = {name: most for name, most in SHORT_TRAINING.items() if own.get(name, 0) > most}
        return _copy(configured(self.method, lower, self.name))


def _copy(method: Any) -> Any:
    """A method that cannot be copied fails the rule on travelling to a worker instead."""
    try:
        return deepcopy(method)
    except TypeError:
        return method


def _predicted(
    predictor: Predictor, problem: Problem, rows: np.ndarray | None = None
) -> np.ndarray:
    if not callable(predictor):
        raise RuleBroken("fit must return a function from rows to probabilities.")
    x = problem.x.take(np.arange(len(problem.y)) if rows is None else rows, axis=0)
    return predict(predictor, x, problem.train.n_classes).probabilities


def _fit_and_predict(method: Method, problem: Problem) -> np.ndarray:
    return _predicted(method.fit(deepcopy(problem.train)), problem)


def _accuracy(method: Any, problem: Problem) -> float:
    made = predict(method.fit(deepcopy(problem.train)), problem.x, problem.train.n_classes)
    return float((made.decision == problem.y).mean())


def _differ(a: np.ndarray, b: np.ndarray) -> bool:
    return not np.allclose(a, b, rtol=0, atol=TOLERANCE)
