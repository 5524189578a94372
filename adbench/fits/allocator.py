"""Tuning the C library's memory allocator for training loops."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((M_TRIM_THRESHOLD, -1), (M_MMAP_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)
