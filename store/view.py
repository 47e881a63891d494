"""Reading: the workspace as it stood at one place in the ledger."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

import polars as pl
from sqlalchemy import Executable, text
from sqlmodel import SQLModel, select

from store.sensitivity import has_sensitive_words, is_sensitive_code, sensitive_among
from store.shards import QUARANTINE_SCHEMA, TIME, Kind, scanning, scanning_patients
from store.tables import (
    BatchKind,
    Closure,
    Family,
    Ledger,
    Model,
    Patient,
    Release,
    ReleaseAct,
    Ruling,
    Shard,
    Source,
)
from store.workspace import Workspace

Row = TypeVar("Row", bound=SQLModel)

SEALED = "(SELECT batch_id FROM ledger WHERE seq <= :seq)"
AMONG = "IN (SELECT value FROM json_each(:among))"
MARKS = "\ue000\ue001"  # Private-use characters.
PERMITTED = "NOT (:restricted AND sensitive)"
PURGE = "purge"
IS_PURGE = f"ledger.kind = 'review' AND payload ->> '$.summary.act' = '{PURGE}'"
PURGED = f"""(SELECT subject_id, CAST(target AS INTEGER) AS event_id, sensitive
    FROM closure CROSS JOIN ledger USING (batch_id) WHERE subject_id {AMONG} AND {IS_PURGE})"""
CODE_SCHEMA = dict.fromkeys(("code", "name", "standard", "category", "ancestors"), pl.String)


def current(table: str, *key: str, alias: str | None = None) -> str:
    """SQL that holds for a published row that no later published row with its key replaces.

    The plus signs stop SQLite from searching by batch instead of by key.
    """
    row = alias or table
    same_key = " AND ".join(f"later.{column} = {row}.{column}" for column in key)
    return (
        f"+{row}.batch_id IN {SEALED} AND NOT EXISTS (SELECT 1 FROM {table} later "
        f"WHERE {same_key} AND later.id > {row}.id AND +later.batch_id IN {SEALED})"
    )


@dataclass(frozen=True)
class View:
    """Whatever is published meanwhile, every read of one view agrees with the others."""

    workspace: Workspace
    seq: int
    restricted: bool = False  # Then no read gives anything of addiction care.
    known_at: datetime | None = None  # Set in a replay.
    supposed: tuple[Closure, ...] | None = field(default=None, hash=False)
    held: pl.DataFrame | None = field(default=None, compare=False)  # Read in place of the shards.

    @classmethod
    def of(cls, workspace: Workspace, known_at: datetime | None = None) -> "View":
        """The workspace now, or as it was known at a past moment."""
        limit = known_at.astimezone(UTC).isoformat(timespec="microseconds") if known_at else None
        with workspace.connect() as connection:
            (seq,) = connection.execute(
                "SELECT max(seq) FROM ledger WHERE ?1 IS NULL OR recorded_at <= ?1", (limit,)
            ).fetchone()
        return cls(workspace, seq or 0, known_at=known_at)

    @cached_property
    def whole(self) -> "View":
        """Without the restriction, for working out whether a result is stale."""
        return replace(self, restricted=False) if self.restricted else self

    def supposing(self, closures: Collection[Closure]) -> "View":
        """As if these were the closures in force."""
        return replace(self, supposed=tuple(closures))

    def holding(self, subjects: Collection[int]) -> "View":
        """For many reads of these patients and no others: their events are read once."""
        return replace(self, held=self.whole.versions(Family.EVENTS, subjects))

    @cached_property
    def head(self) -> Ledger | None:
        return next(iter(self.rows(Ledger, "seq = :seq")), None)

    @property
    def _bounds(self) -> dict[str, Any]:
        return {"seq": self.seq, "restricted": self.restricted}

    def rows(self, table: type[Row], where: str, source: str = "", **values: Any) -> list[Row]:
        """`source` is SQL that stands in for the table, and has all of its columns."""
        statement: Executable = select(table).where(text(where))
        if source:
            own, name = select(table).selected_columns, table.__name__.lower()
            chosen = f"SELECT {', '.join(own.keys())} FROM {source} {name} WHERE {where}"
            statement = select(table).from_statement(text(chosen).columns(*own))
        with self.workspace.session() as session:
            return list(session.scalars(statement, self._bounds | values))

    def frame(self, sql: str, schema: Mapping[str, Any], **values: Any) -> pl.DataFrame:
        with self.workspace.connect() as connection:
            found = connection.execute(sql, self._bounds | values).fetchall()
        times = [name for name, dtype in schema.items() if dtype == TIME]
        flags = [name for name, dtype in schema.items() if dtype == pl.Boolean]
        stored = {**schema, **dict.fromkeys(times, pl.String), **dict.fromkeys(flags, pl.Int8)}
        return pl.DataFrame(found, schema=stored, orient="row").with_columns(
            pl.col(times).str.to_datetime("%F %T%.f", time_unit="us"),
            pl.col(flags).cast(pl.Boolean),
        )

    def last_seal(self, *kinds: BatchKind) -> Ledger | None:
        newest = f"seq = (SELECT max(seq) FROM ledger WHERE seq <= :seq AND kind {AMONG})"
        return next(iter(self.rows(Ledger, newest, among=json.dumps(kinds))), None)

    def seal_of(self, batch_id: int) -> Ledger:
        return self.rows(Ledger, "batch_id = :batch", batch=batch_id)[0]

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {source.name: source for source in self.rows(Source, current("source", "name"))}

    @cached_property
    def shards(self) -> list[Shard]:
        """Those to read. One that was merged into another stays, for replays of earlier times."""
        merged = f"SELECT value FROM shard, json_each(replaces) WHERE batch_id IN {SEALED}"
        return self.rows(Shard, f"batch_id IN {SEALED} AND id NOT IN ({merged}) ORDER BY id")

    @property
    def all_shards(self) -> list[Shard]:
        return self.rows(Shard, f"batch_id IN {SEALED} ORDER BY id")

    def versions(
        self,
        family: Family,
        subjects: Collection[int],
        where: pl.Expr | None = None,
        without: Collection[str] = (),
    ) -> pl.DataFrame:
        """Every stored version of these patients' events or outcomes, `without` some columns."""
        with self._scanning(family, subjects) as scan:
            found = (scan if where is None else scan.filter(where)).drop(without).collect()
        return self._without_sensitive(found, subjects) if self.restricted else found

    def contacts(self, subjects: Collection[int]) -> pl.DataFrame:
        """The `first_contact` and `last_contact` of each patient: when care was recorded."""
        with self._scanning(Family.EVENTS, subjects) as scan:
            return (
                scan.filter(~pl.col("kind").is_in([Kind.BIRTH, Kind.DEMOGRAPHIC]))
                .group_by("subject_id")
                .agg(first_contact=pl.col("time").min(), last_contact=pl.col("time").max())
                .collect(engine="streaming")
            )

    def _scanning(
        self, family: Family, subjects: Collection[int] | None
    ) -> AbstractContextManager[pl.LazyFrame]:
        if self.held is not None and family is Family.EVENTS and subjects is not None:
            return nullcontext(self.held.lazy().filter(pl.col("subject_id").is_in(list(subjects))))
        shards = [shard for shard in self.shards if shard.family is family]
        if subjects is None:
            return scanning(self.workspace, shards)
        return scanning_patients(self.workspace, shards, subjects)

    def _without_sensitive(self, versions: pl.DataFrame, subjects: Collection[int]) -> pl.DataFrame:
        """An event goes whole, with its earlier versions, if any version of it is sensitive."""
        code, text = pl.col("code"), pl.col("text_value")
        notes = versions.filter(kind=Kind.NOTE)["text_value"].to_list()
        is_sensitive = (
            code.is_in(self.sensitive_codes(versions["code"].unique().to_list()))
            | has_sensitive_words(text)
            | text.is_in(sensitive_among(self.whole.note_texts(notes).items())).fill_null(False)
        )
        if notes:  # A purged one has no words left to tell by.
            sql = f"SELECT event_id FROM {PURGED} WHERE sensitive"
            purged = self.frame(sql, {"event_id": pl.Int64}, among=json.dumps(list(subjects)))
            is_sensitive |= pl.col("event_id").is_in(purged["event_id"].implode())
        hidden = versions.filter(is_sensitive)["event_id"]
        return versions.filter(~pl.col("event_id").is_in(hidden.implode()))

    def sensitive_codes(self, codes: Collection[str]) -> set[str]:
        wanted = pl.DataFrame({"code": list(codes)}, {"code": pl.String})
        is_sensitive = pl.any_horizontal(
            is_sensitive_code(pl.col(c)) for c in ("code", "standard", "category")
        ) | has_sensitive_words(pl.col("name"))
        return set(wanted.join(self.codes(codes), "code", how="left").filter(is_sensitive)["code"])

    def distinct(
        self, columns: Sequence[str], kinds: Sequence[str], subjects: Collection[int] | None = None
    ) -> pl.DataFrame:
        """The values that events of these kinds have, for these patients or for all."""
        with self._scanning(Family.EVENTS, subjects) as scan:
            used = scan.filter(pl.col("kind").is_in(kinds)).select(columns).unique()
            return used.collect(engine="streaming")

    def quarantine(self) -> pl.DataFrame:
        """The rows that were set aside by the latest ingest that set any aside."""
        shards = [shard for shard in self.shards if shard.family is Family.QUARANTINE]
        latest = [shard for shard in shards if shard.batch_id == shards[-1].batch_id]
        with scanning(self.workspace, latest, QUARANTINE_SCHEMA) as scan:
            return scan.sort("file", "row").collect()

    def patients(self, subjects: Collection[int] | None = None) -> pl.DataFrame:
        """The patient index, in the order of the shards."""
        schema = {
            "subject_id": pl.Int64,
            "source": pl.String,
            "patient_id": pl.String,
            "events": pl.Int64,
        }
        chosen = "1" if subjects is None else f"subject_id {AMONG}"
        return self.frame(
            f"SELECT {', '.join(schema)} FROM patient "
            f"WHERE {chosen} AND {current('patient', 'subject_id')} ORDER BY subject_id",
            schema,
            among=json.dumps(list(subjects or ())),
        )

    @cached_property
    def patient_count(self) -> int:
        sql = f"SELECT count(DISTINCT subject_id) FROM patient WHERE +batch_id IN {SEALED}"
        return int(self.frame(sql, {"patients": pl.Int64}).item())

    def find_patients(self, patient_id: str) -> list[Patient]:
        """The patients with this id: at most one in each source."""
        where = f"patient_id = :patient AND {current('patient', 'subject_id')}"
        return self.rows(Patient, where, patient=patient_id)

    def patient(self, subject: int) -> Patient | None:
        where = f"subject_id = :subject AND {current('patient', 'subject_id')}"
        return next(iter(self.rows(Patient, where, subject=subject)), None)

    def codes(self, codes: Collection[str] | None = None) -> pl.DataFrame:
        chosen = "1" if codes is None else f"code {AMONG}"
        return self.frame(
            f"SELECT {', '.join(CODE_SCHEMA)} FROM code "
            f"WHERE {chosen} AND {current('code', 'code')}",
            CODE_SCHEMA,
            among=json.dumps(list(codes or ())),
        )

    @cached_property
    def code_revision(self) -> int:
        """Rises whenever a code that was already in use gains another meaning."""
        sql = f"SELECT coalesce(max(id), 0) FROM code WHERE revises AND +batch_id IN {SEALED}"
        return int(self.frame(sql, {"id": pl.Int64}).item())

    def note_texts(self, digests: Collection[str]) -> dict[str, str]:
        notes = self.frame(
            f"SELECT sha256, text FROM note WHERE sha256 {AMONG} AND +batch_id IN {SEALED}",
            {"sha256": pl.String, "text": pl.String},
            among=json.dumps(list(digests)),
        )
        if self.restricted:
            notes = notes.filter(~has_sensitive_words(pl.col("text")))
        return dict(notes.iter_rows())

    def search_notes(self, digests: Collection[str], words: str) -> dict[str, str]:
        """Those of the notes that have all of the words, each with `MARKS` around its matches."""
        phrases = " ".join(f'"{word}"' for word in re.findall(r"\w+", words))
        found = self.frame(
            "SELECT sha256, highlight(note_fts, 0, :opens, :closes) FROM note CROSS JOIN note_fts "
            f"ON note_fts.rowid = note.id WHERE sha256 {AMONG} AND note_fts MATCH :phrases",
            {"sha256": pl.String, "text": pl.String},
            among=json.dumps(list(self.note_texts(digests))),
            phrases=phrases or '""',
            opens=MARKS[0],
            closes=MARKS[1],
        )
        return dict(found.iter_rows())

    @cached_property
    def has_notes(self) -> bool:
        sql = f"SELECT 1 FROM note WHERE +batch_id IN {SEALED} LIMIT 1"
        return not self.frame(sql, {"found": pl.Int64}).is_empty()

    def closures(self, subjects: Collection[int]) -> list[Closure]:
        """The closures that are in force."""
        if self.supposed is not None:
            return [closure for closure in self.supposed if closure.subject_id in subjects]
        in_force = current("closure", "subject_id", "target_kind", "target")
        where = f"subject_id {AMONG} AND closed AND {in_force}"
        return self.rows(Closure, where, among=json.dumps(list(subjects)))

    @cached_property
    def models(self) -> list[Model]:
        return self.rows(Model, f"batch_id IN {SEALED} AND {PERMITTED} ORDER BY task, version")

    @cached_property
    def live_models(self) -> dict[str, Model]:
        released = f"SELECT task, version FROM release WHERE {current('release', 'task')}"
        where = f"batch_id IN {SEALED} AND {PERMITTED} AND (task, version) IN ({released})"
        found = self.rows(Model, where)
        return {model.task: model for model in found}

    @cached_property
    def releases(self) -> list[Release]:
        return self.rows(Release, f"batch_id IN {SEALED} ORDER BY id")

    @cached_property
    def suspended(self) -> set[str]:
        """The tasks whose live model must not be run."""
        last = {release.task: release.act for release in self.releases}
        return {task for task, act in last.items() if act is ReleaseAct.SUSPEND}

    @cached_property
    def withdrawn(self) -> set[tuple[str, int]]:
        """The versions whose results must not be shown, even if another has since gone live."""
        last = {(release.task, release.version): release.act for release in self.releases}
        return {key for key, act in last.items() if act is ReleaseAct.SUSPEND}

    @cached_property
    def rulings(self) -> list[Ruling]:
        return self.rows(Ruling, f"{current('ruling', 'task', 'concept')} ORDER BY concept")
