"""What the rows of the speed benchmark share: inputs, workspaces and peers, each made once."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.timing import ROOT, Run, benchmark, chartproof, run

SMALL, LARGE = 1, 10  # Copies of a reader's input.
SMALL_DEMO, LARGE_DEMO = 300, 1_500  # Patients.
MOST_EVENTS = 40_000_000
MAPPING = ROOT / "examples" / "uci-diabetes.toml"


@dataclass(frozen=True)
class Table:
    heading: str
    titles: tuple[str, ...]


@dataclass(frozen=True)
class Peer:
    name: str  # With its version.
    python: Path


@dataclass(frozen=True)
class Built:
    workspace: Path
    run: Run


@dataclass
class Setting:
    data: Path
    peers: Path
    scratch: Path
    _built: dict[str, Built] = field(default_factory=dict)
    _printed: dict[tuple[str | Path | int, ...], str] = field(default_factory=dict)

    def peer(self, package: str) -> Peer | None:
        python = self.peers / package / "bin" / "python"
        if not python.exists():
            return None
        ask = f"from importlib.metadata import version; print(version({package!r}))"
        return Peer(f"{package} {run([python, '-c', ask]).output.strip()}", python)

    def empty(self, name: str) -> Path:
        """A path in the scratch folder at which there is nothing."""
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def input(self, reader: str, copies: int) -> Path:
        folder = self.scratch / f"input-{reader}-{copies}"
        if not folder.exists():
            benchmark("inputs", self.data, reader, copies, self.empty("draft"))
            (self.scratch / "draft").rename(folder)
        return folder

    def ingested(self, reader: str, copies: int) -> Built:
        options = ("--mapping", MAPPING) if reader in ("mapping", "leaky") else ()
        extract = self.input(reader, copies)
        return self._build(f"{reader}-{copies}", "ingest", extract, "--json", *options)

    def train_gate(self) -> None:
        """It is trained once on a machine, so that is no part of any other time."""
        self._build("gate", "train", "--task", "temporal")

    def demo(self, patients: int) -> Built:
        self.train_gate()
        return self._build(f"demo-{patients}", "demo", "--patients", patients, "--no-serve")

    def pages(self, patients: int) -> dict[tuple[str, str, str], dict[str, Any]]:
        """By load, page and part. The large demo is padded to the size that the goals name."""
        padded = ("--patients", 100_000, "--events", 100_000)
        load = padded if patients == LARGE_DEMO else ("--people", 1)
        printed = self._once("pages", self.demo(patients).workspace, "--json", "--rounds", 3, *load)
        return {(each["load"], each["what"], each["part"]): each for each in json.loads(printed)}

    def nights(self, events: int) -> str:
        folder = self.scratch / f"hospital-{events}"
        shorter = ("--no-repeat",) if events == MOST_EVENTS else ()
        return self._once("scale", folder, "--events", events, *shorter)

    def _build(self, name: str, *arguments: str | Path | int) -> Built:
        if name not in self._built:
            workspace = self.empty(name)
            self._built[name] = Built(workspace, chartproof(workspace, *arguments))
        return self._built[name]

    def _once(self, module: str, *arguments: str | Path | int) -> str:
        key = (module, *arguments)
        if key not in self._printed:
            self._printed[key] = benchmark(module, *arguments).output
        return self._printed[key]
