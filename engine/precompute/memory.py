"""Keeps one step's memory from adding to the next step's."""

import ctypes
import gc
import platform


def give_back_memory() -> None:
    """GNU libc keeps what a fit's threads have freed, where neither polars nor a worker gets it."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
