"""Scans and stages for workers that cannot see the driver's disk."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from adbench.contracts.volumes import Inputs, Volumes
from adbench.files import Arrays
from adbench.store.stages import StageCache


@dataclass(frozen=True, eq=False)
class RemoteVolumes(Volumes):
    """Scans in Ray's object store, which copies each to a node when it is first read there."""

    objects: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def read(self, name: str) -> np.ndarray:
        return ray.get(self.objects[name])


@dataclass(frozen=True)
class RemoteStageCache(StageCache):
    """A stage cache kept by an actor on the driver's node."""

    keeper: Any = None

    def read(self, name: str) -> Arrays | None:
        arrays = ray.get(self.keeper.read.remote(name))
        return arrays and {key: array.copy() for key, array in arrays.items()}  # now writable

    def write(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        ray.get(self.keeper.write.remote(name, arrays))

    def discard(self, name: str) -> None:
        ray.get(self.keeper.discard.remote(name))


def remote_inputs(x: Inputs) -> Inputs:
    if isinstance(x, np.ndarray):
        return x
    objects = {name: ray.put(np.array(x.read(name))) for name in set(x.names)}
    return RemoteVolumes(**vars(x) | {"folder": Path()}, objects=objects)  # type: ignore[arg-type]


def remote_stage_cache(folder: Path) -> StageCache:
    class Keeper(StageCache):
        pass

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = {"num_cpus": 0, "scheduling_strategy": here, "max_restarts": 3, "max_task_retries": 3}
    return RemoteStageCache(keeper=ray.remote(**options)(Keeper).remote(folder))
