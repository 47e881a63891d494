"""Merges the shards of many small ingests, each of which a read of one patient has to open.

An ingest leaves a layer: shards side by side over all patients. Layers of about one size are
merged once there are enough of them, so a version is rewritten only a few times in its life.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log

import polars as pl

from store.ledger import Batch
from store.shards import patient_groups, read_versions, scanning, write_shard
from store.tables import BatchKind, Family, Shard
from store.view import View
from store.workspace import Workspace

LAYERS_AT_ONCE = 8
ROWS_PER_SHARD = 500_000


def compact(workspace: Workspace) -> None:
    """For the holder of the ingest's lock. It is a ledger event, and loses no version."""
    while crowded := next(_crowded(View.of(workspace).shards), None):
        with Batch.take_over(workspace, BatchKind.COMPACTION).discarded_unless_sealed() as batch:
            _merge(batch, crowded)
            batch.seal({"merged": len(crowded)})


def _crowded(shards: Sequence[Shard]) -> Iterator[list[Shard]]:
    layers: dict[tuple[Family, str, int], list[Shard]] = defaultdict(list)
    for shard in shards:
        if shard.family is not Family.QUARANTINE:
            layers[shard.family, shard.source, shard.batch_id].append(shard)
    tiers: dict[tuple[Family, str, int], list[list[Shard]]] = defaultdict(list)
    for (family, source, _), layer in layers.items():
        rows = sum(shard.rows for shard in layer)
        tiers[family, source, int(log(rows, LAYERS_AT_ONCE))].append(layer)
    for tier in tiers.values():
        if len(tier) >= LAYERS_AT_ONCE:
            yield [shard for layer in tier for shard in layer]


def _merge(batch: Batch, shards: list[Shard]) -> None:
    with scanning(batch.workspace, shards) as scan:
        patients = scan.group_by("subject_id").agg(events=pl.len().cast(pl.Int64))
        groups = patient_groups(patients.collect(engine="streaming"), ROWS_PER_SHARD)
    for group in groups:
        rows = read_versions(batch.workspace, shards, group["subject_id"].to_list())
        write_shard(batch, shards[0].family, shards[0].source, rows, [shard.id for shard in shards])
