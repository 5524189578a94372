"""The software and the machine that make a fit."""

import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from adbench.config.packages import DISTRIBUTION, plugin_packages, version_of
from adbench.store.fingerprint import Code
from adbench.store.records import Platform


def platform_of(code: Code, device: str) -> Platform:
    """What a fit of this code runs on in this process."""
    plugins = (plugin_packages().get(module.partition(".")[0]) for module in code.files)
    versions = {name: version_of(name) for name in (DISTRIBUTION, *plugins) if name}
    return Platform(versions | code.versions(), _hardware(device))


@cache
def _hardware(device: str) -> dict[str, str]:
    """This machine, without its name."""
    described = {"system": f"{platform.system()} {platform.machine()}", "cpu": platform.machine()}
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        described["cpu"] = next(x for x in lines if x.startswith("model name")).split(": ")[1]
    described["cores"] = str(os.cpu_count())
    if device == "cuda":
        import torch

        described["gpu"] = torch.cuda.get_device_name() if torch.cuda.is_available() else "unknown"
    return described
