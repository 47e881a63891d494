"""The rows of the speed table: each job beside its peer or baseline, and against its goal."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from benchmarks.setting import LARGE, LARGE_DEMO, MOST_EVENTS, Setting, Table
from benchmarks.timing import ROOT, Failed, Run, benchmark, chartproof, in_turns, run

PEERS = ROOT / "benchmarks" / "peers"
COHORT = ("export", "cohort", "--task", "readmission")
LEAST_AGREEMENT = 0.95  # Below this, the peer has been given another job than ours.
NOT_JUDGED = "not judged"


class Line(NamedTuple):
    work: str
    ours: object
    other: str = ""
    ratio: str = ""
    goal: str = ""
    verdict: str = ""


TABLE = Table("Goals", ("Work", "Chartproof", "Peer or baseline", "Ratio", "Goal", "Verdict"))


def verdict(*holds: bool) -> str:
    return "met" if all(holds) else "**missed**"


def against(work: str, ours: Run, name: str, peer: Run, faster: int, smaller: int) -> Line:
    speed, memory = peer.seconds / ours.seconds, peer.peak_bytes / ours.peak_bytes
    return Line(
        work,
        ours,
        f"{name}: {peer}",
        f"{speed:.1f} times as fast, in 1/{memory:.1f} of the memory",
        f"{faster} times, 1/{smaller}",
        verdict(speed >= faster, memory >= smaller),
    )


def agreement(ours: Mapping[Any, bool], theirs: Mapping[Any, bool]) -> Line:
    shared = ours.keys() & theirs.keys()
    same = sum(ours[case] == theirs[case] for case in shared)
    if same < LEAST_AGREEMENT * len(theirs) or not theirs:
        raise Failed(f"Only {same:,} of the peer's {len(theirs):,} cases have our label.")
    return Line(
        "- its cases",
        f"{len(ours):,}, {sum(ours.values()):,} readmitted",
        f"{len(theirs):,}, {sum(theirs.values()):,} readmitted",
        f"{same:,} of the {len(shared):,} shared have the same label",
    )


def _labels(printed: str, *key: str) -> dict[tuple[str, ...], bool]:
    rows = (row for row in csv.DictReader(io.StringIO(printed)) if row["label"])
    return {tuple(row[name] for name in key): row["label"] in ("true", "1") for row in rows}


def _absent(work: str, ours: object, package: str) -> Line:
    return Line(work, ours, f"{package} is not installed", verdict=NOT_JUDGED)


def csv_to_cohort(setting: Setting) -> Iterator[Line]:
    work, extract = "10x CSV to a readmission cohort", setting.input("mimic-iv", LARGE)
    samples = setting.scratch / "samples.csv"

    def ingest_and_export() -> Run:
        workspace = setting.empty("fresh")
        return chartproof(workspace, "ingest", extract).then(chartproof(workspace, *COHORT))

    def bare() -> Run:
        return benchmark("bare_polars", "labs", extract, setting.scratch / "labs.parquet")

    if peer := setting.peer("pyhealth"):
        line = [peer.python, PEERS / "pyhealth_cohort.py", extract]

        def pyhealth() -> Run:
            return run([*line, setting.empty("cache"), samples], LITDATA_DISABLE_VERSION_CHECK="1")

        ours, theirs = in_turns(ingest_and_export, pyhealth, seconds=15)
        yield against(work, ours, peer.name, theirs, faster=10, smaller=3)
        yield agreement(_labels(ours.output, "case_id"), _labels(samples.read_text(), "case_id"))
    else:
        yield _absent(work, in_turns(ingest_and_export, seconds=15)[0], "pyhealth")
    yield Line(
        "- its labs alone, to sorted Parquet", "", f"bare Polars: {in_turns(bare, seconds=2)[0]}"
    )


def meds_to_cohort(setting: Setting) -> Iterator[Line]:
    work, built = "Cohort from 10x MEDS, once ingested", setting.ingested("meds", LARGE)
    events, found = setting.input("meds", LARGE) / "events.parquet", setting.empty("aces")

    def export() -> Run:
        return chartproof(built.workspace, *COHORT)

    if peer := setting.peer("es-aces"):
        line = [str(peer.python.with_name("aces-cli")), f"config_path={PEERS / 'readmission.yaml'}"]
        line += ["data.standard=meds", f"data.path={events}", f"cohort_dir={found}"]
        ours, theirs = in_turns(export, lambda: run([*line, "cohort_name=cohort"]), seconds=12)
        yield against(work, ours, peer.name, theirs, faster=5, smaller=5)
        printed = benchmark("bare_polars", "labels", found / "cohort.parquet").output
        key = ("patient_id", "prediction_time")
        yield agreement(_labels(ours.output, *key), _labels(printed, *key))
    else:
        yield _absent(work, in_turns(export, seconds=12)[0], "es-aces")
    (bare,) = in_turns(lambda: benchmark("bare_polars", "cohort", events), seconds=2)
    yield Line("- the same, straight from MEDS", "", f"bare Polars: {bare}")
    yield Line("- the ingest before it", built.run)


def features(setting: Setting) -> Iterator[Line]:
    workspace = setting.ingested("meds", LARGE).workspace
    events = setting.input("meds", LARGE) / "events.parquet"
    ours, bare = in_turns(
        lambda: benchmark("features", workspace),
        lambda: benchmark("bare_polars", "features", events),
        seconds=12,
    )
    ratio = ours.seconds / bare.seconds
    yield Line(
        "Features of those cases",
        ours,
        f"bare Polars, four windows: {bare}",
        f"{ratio:.1f} times as long",
        "At most 2 times",
        verdict(ratio <= 2),
    )
    yield Line("- its output", ours.output.strip(), bare.output.strip())


def _rate(work: str, unit: str, ours: int, name: str, theirs: int, faster: float) -> Line:
    return Line(
        work,
        f"{ours:,} {unit}",
        f"{name}: {theirs:,}",
        f"{ours / theirs:.1f} times as fast",
        f"{faster} times",
        verdict(ours >= faster * theirs),
    )


def encoding(setting: Setting) -> Iterator[Line]:
    peer = setting.peer("sentence-transformers")
    beside = ("--peer", peer.python) if peer else ()
    found = json.loads(benchmark("encoding_speed", setting.data / "maccrobat", *beside).output)
    work = f"Encoding notes of {found['mean_tokens']} tokens, in {found['precision']}"
    rates = found["texts_per_second"]
    if peer:
        yield _rate(work, "texts/s", rates["ours"], peer.name, rates["peer"], faster=2.5)
        yield Line("- its vectors", f"median cosine {found['median_cosine_with_peer']} with theirs")
    else:
        yield _absent(work, f"{rates['ours']:,} texts/s", "sentence-transformers")
    again = found["encoded_again"]
    yield Line(
        "- the same texts again",
        f"{rates['ours, cached']:,} texts/s",
        ratio=f"{again} reach the model",
        goal="None",
        verdict=verdict(not again),
    )


def negation(setting: Setting) -> Iterator[Line]:
    peer, sentences = setting.peer("medspacy"), setting.data / "negex" / "annotations.tsv"
    beside = ("--peer", peer.python) if peer else ()
    found = json.loads(benchmark("negation", sentences, *beside).output)
    ours = found["sentences_per_cpu_second"]
    if peer:
        name, theirs = f"{peer.name} without its splitter", found["peer"]
        yield _rate("Negation", "sentences/s", ours, name, theirs["sentences_per_cpu_second"], 5)
        yield Line("- its F1", found["f1"], theirs["f1"])
    else:
        yield _absent("Negation", f"{ours:,} sentences/s", "medspacy")


def meta_graph(setting: Setting) -> Iterator[Line]:
    found = json.loads(benchmark("meta_graph").output)
    yield Line(
        f"Meta-graph search, 5,000 nodes and {found['links']:,} edges",
        f"{found['milliseconds_a_candidate']} ms a candidate",
        f"networkx: {found['networkx_milliseconds_a_candidate']} ms",
        f"{found['times_faster']} times as fast",
        "50 times",
        verdict(found["times_faster"] >= 50),
    )


def pages(setting: Setting) -> Iterator[Line]:
    timings = setting.pages(LARGE_DEMO)
    loads = {
        "alone": "A page, with 100,000 patients",
        "longest record": "A page, for a patient of 100,000 events",
        "crowd": "A page, with twenty people at once",
    }
    for load, work in loads.items():
        script, drawn = (timings[load, "All", part]["p95_ms"] for part in ("script", "drawn"))
        ours = f"script {script:,} ms, drawn {drawn:,} ms (95th percentile)"
        yield Line(work, ours, goal="300 ms, 1 s", verdict=verdict(script < 300, drawn <= 1_000))
    closed = timings["during precompute", "An edge", "closed"]["p95_ms"]
    ours = f"{closed:,} ms (95th percentile)"
    yield Line("Closing an edge during precompute", ours, "", "", "200 ms", verdict(closed < 200))


def help_text(setting: Setting) -> Iterator[Line]:
    (ours,) = in_turns(lambda: chartproof(setting.empty("none"), "--help"), seconds=2)
    yield Line("`chartproof --help`", ours, goal="0.5 s", verdict=verdict(ours.seconds < 0.5))


def _figure(printed: str, pattern: str) -> float:
    found = re.search(pattern, printed, re.MULTILINE)
    if found is None:
        raise Failed(f"benchmarks.scale printed nothing like {pattern}")
    return float(found[1])


def _changed(setting: Setting, events: int) -> Line:
    share = _figure(setting.nights(events), r"start-up aside: (-?[\d.]+)%")
    work = f"Precompute after 1% of the patients changed, {events // 10**6}M events"
    return Line(work, "", "", f"{share}% of a full run", "5%", verdict(share < 5))


def one_percent_changed(setting: Setting) -> Iterator[Line]:
    yield _changed(setting, MOST_EVENTS // 10)


def forty_million(setting: Setting) -> Iterator[Line]:
    tenth, whole = setting.nights(MOST_EVENTS // 10), setting.nights(MOST_EVENTS)
    short, long = (_figure(printed, r"^In all: ([\d.]+) s") for printed in (tenth, whole))
    gigabytes = _figure(whole, r"^In all: .*?([\d.]+) GB")
    yield Line(
        "40M events, ingest to published readmission and mortality",
        f"{long:,.0f} s, {gigabytes} GB",
        f"4M events: {short:,.0f} s",
        f"{long / short:.1f} times as long",
        "4 GB, at most 12 times",
        verdict(gigabytes < 4, long <= 12 * short),
    )
    yield _changed(setting, MOST_EVENTS)
