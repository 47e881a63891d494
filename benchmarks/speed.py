"""Runs the speed benchmarks, and prints their tables as Markdown.

python -m benchmarks.speed DATA [--peers DIR] [--rows ROW...] [--skip ROW...] [--output FILE]
"""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil

from benchmarks import goals, sweep
from benchmarks.setting import Setting, Table

Row = Callable[[Setting], Iterable[Iterable[object]]]
# Each row with its table, in the order in which they run.
ROWS: dict[str, tuple[Table, Row]] = {
    "help": (goals.TABLE, goals.help_text),
    "csv": (goals.TABLE, goals.csv_to_cohort),
    "cohort": (goals.TABLE, goals.meds_to_cohort),
    "features": (goals.TABLE, goals.features),
    "encoding": (goals.TABLE, goals.encoding),
    "negation": (goals.TABLE, goals.negation),
    "meta-graph": (goals.TABLE, goals.meta_graph),
    "dashboard": (goals.TABLE, goals.pages),
    "readers": (sweep.READER_TABLE, sweep.readers),
    "pages": (sweep.PAGE_TABLE, sweep.pages),
    "commands": (sweep.COMMAND_TABLE, sweep.commands),
    "methods": (sweep.METHOD_TABLE, sweep.methods),
    "changed": (goals.TABLE, goals.one_percent_changed),
    "40m": (goals.TABLE, goals.forty_million),
    "40m-steps": (sweep.NIGHT_TABLE, sweep.nights),
}


def measure(setting: Setting, names: Iterable[str], output: Path) -> bool:
    """Whether every row ran. The file is written anew after each line, so nothing is lost."""
    tables: dict[Table, list[str]] = {}
    heading, failed = _hardware(), False

    def add(table: Table, cells: Iterable[object]) -> None:
        head = [f"### {table.heading}\n", _line(table.titles), _line("---" for _ in table.titles)]
        tables.setdefault(table, head).append(_line(cells))
        print(tables[table][-1], file=sys.stderr)
        output.write_text("\n\n".join([heading, *map("\n".join, tables.values())]) + "\n")

    for name in names:
        table, row = ROWS[name]
        started = time.perf_counter()
        try:
            for cells in row(setting):
                add(table, cells)
        except Exception as error:  # The other rows still count.
            traceback.print_exc()
            add(table, [name, f"**failed**: {error}", *[""] * (len(table.titles) - 2)])
            failed = True
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return not failed


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(str(cell).replace('|', '/') for cell in cells)} |"


def _hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {processor}, with "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB and Python {platform.python_version()}. "
        f"The load average was {os.getloadavg()[0]:.1f} at the start."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--peers", type=Path, default=Path.home() / ".cache/chartproof/peers")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=[], help="by default all")
    parser.add_argument("--skip", nargs="*", choices=ROWS, default=[])
    parser.add_argument("--output", type=Path, default=Path("bench-results.md"))
    options = parser.parse_args()
    names = [name for name in options.rows or ROWS if name not in options.skip]
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder. Name the one with the public data sets.")
    if not names:
        parser.error("Every row is skipped.")
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(options.data.absolute(), options.peers.absolute(), Path(scratch))
        all_ran = measure(setting, names, options.output)
    print(options.output.read_text(), end="")
    sys.exit(not all_ran)


if __name__ == "__main__":
    main()
