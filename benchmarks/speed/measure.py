"""What a command costs."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds, over the processes that it waited for
    megabytes: float  # the peak of its largest process, Ray's workers included
    output: str


def measure(*words: object, **options: Any) -> Cost:
    """Run Python with these arguments, which must succeed."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile("w+") as log:
        command = [sys.executable, *map(str, words)]
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        polls = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.02)
            if (polls := polls + 1) % 25 == 0:
                with suppress(psutil.Error):
                    family = psutil.Process(process.pid).children(recursive=True)
                    peak = max([peak, *(child.memory_info().rss for child in family)])
        seconds, process.returncode = time.perf_counter() - start, ended[1]
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{' '.join(command)}\n{output}")
    own = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, ended[2].ru_utime + ended[2].ru_stime, max(peak, own) / 2**20, output)


def adbench(*words: object, **options: Any) -> Cost:
    return measure("-m", "adbench", *words, **options)
