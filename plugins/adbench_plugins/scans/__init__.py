"""FDG-PET datasets: scans on disk, preprocessed on demand."""

import adbench


@adbench.hookimpl
def adbench_datasets() -> "dict[str, adbench.Dataset]":
    from adbench_plugins.scans.phantom import Phantom

    return {"phantom": Phantom()}
