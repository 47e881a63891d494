"""Times whole processes.

On Linux a child inherits its parent's peak memory, so whatever imports this stays small.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from launch import LIBRARY_SETTINGS

ROOT = Path(__file__).parents[1]
SECONDS_BETWEEN_SAMPLES = 0.25
MOST_TURNS = 5
Line = Sequence[str | Path | int]


class Failed(Exception):
    """A process ended with an error, or its result is not the one that it should give."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Of the process and its children together.
    output: str

    def then(self, later: "Run") -> "Run":
        return Run(
            self.seconds + later.seconds,
            self.cpu_seconds + later.cpu_seconds,
            max(self.peak_bytes, later.peak_bytes),
            later.output,
        )

    def __str__(self) -> str:
        digits = 2 if self.seconds < 10 else 1
        return f"{self.seconds:.{digits}f} s, {self.peak_bytes / 1e9:.2f} GB"


def run(line: Line, **variables: str) -> Run:
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every import would be compiled again.
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, line)),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            cwd=ROOT,
            env=environment,
        )
        watch = _MemoryWatch(process.pid)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        watch.ended.set()
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise Failed(stderr.read().strip().rpartition("\n")[2] or "It ended without a word.")
        peak = max(usage.ru_maxrss * 1024, watch.peak)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, stdout.read())


def chartproof(workspace: Path, *arguments: str | Path | int) -> Run:
    return run([sys.executable, ROOT / "launch.py", "--workspace", workspace, *arguments])


def until_serving(workspace: Path) -> Run:
    """Until the server prints its link."""
    started = time.perf_counter()
    line = [sys.executable, str(ROOT / "launch.py"), "--workspace", str(workspace), "serve"]
    with psutil.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("http://" in printed for printed in server.stdout):
                raise Failed("The server ended before it printed its link.")
            seconds = time.perf_counter() - started
            return Run(seconds, sum(server.cpu_times()[:2]), server.memory_info().rss, "")
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()


def benchmark(module: str, *arguments: str | Path | int) -> Run:
    """It runs with the product's own settings for the libraries, as does bare Polars."""
    return run([sys.executable, "-m", f"benchmarks.{module}", *arguments], **LIBRARY_SETTINGS)


def in_turns(*works: Callable[[], Run], seconds: float) -> list[Run]:
    """The median run of each work. They take turns, each until it has had that many seconds."""
    runs: list[list[Run]] = [[] for _ in works]
    for _ in range(MOST_TURNS):
        for work, done in zip(works, runs, strict=True):
            if sum(each.seconds for each in done) < seconds:
                done.append(work())
    return [
        Run(
            statistics.median(each.seconds for each in done),
            statistics.median(each.cpu_seconds for each in done),
            statistics.median_high(each.peak_bytes for each in done),
            done[-1].output,
        )
        for done in runs
    ]


class _MemoryWatch(threading.Thread):
    """The system knows the peak of one process, but not of several at once."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.process, self.peak, self.ended = psutil.Process(pid), 0, threading.Event()
        self.start()

    def run(self) -> None:
        while not self.ended.wait(SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.Error):  # One of them has just ended.
                family = [self.process, *self.process.children(recursive=True)]
                self.peak = max(self.peak, sum(each.memory_info().rss for each in family))
