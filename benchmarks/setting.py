"""What the rows of the speed benchmark share: inputs, workspaces and peers, each made once."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import ROOT, Run, benchmark, chartproof, run

SMALL, LARGE = 1, 10  # Copies of a reader's input.
SMALL_DEMO, LARGE_DEMO = 300, 1_500  # Patients.
MAPPING = ROOT / "examples" / "uci-diabetes.toml"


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
        options = ("--mapping", MAPPING) if reader == "mapping" else ()
        extract = self.input(reader, copies)
        return self._build(f"{reader}-{copies}", "ingest", extract, "--json", *options)

    def demo(self, patients: int) -> Built:
        # The gate is trained once on a machine, so that is no part of the time.
        self._build("gate", "train", "--task", "temporal")
        return self._build(f"demo-{patients}", "demo", "--patients", patients, "--no-serve")

    def copy(self, built: Built) -> Path:
        return Path(shutil.copytree(built.workspace, self.empty("copy")))

    def _build(self, name: str, *arguments: str | Path | int) -> Built:
        if name not in self._built:
            workspace = self.empty(name)
            self._built[name] = Built(workspace, chartproof(workspace, *arguments))
        return self._built[name]


def table_line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(str(cell).replace('|', '/') for cell in cells)} |"


def table_head(titles: Sequence[str]) -> str:
    return f"{table_line(titles)}\n{table_line(['---'] * len(titles))}"
