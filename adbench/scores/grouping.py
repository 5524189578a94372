"""Gathering rows, entries or fits that have something in common."""

from collections.abc import Callable, Iterable


def group_by[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Unlike `itertools.groupby`, it needs no sorting, and keeps the order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
