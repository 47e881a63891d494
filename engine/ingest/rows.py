"""What a reader works with: a batch of source rows, and the events that it makes of them."""

from typing import Any

import polars as pl

from engine.ingest.cells import NO_TEXT, UNDATED, Cells, Moment
from engine.ingest.numbers import NumberReader
from engine.ingest.tables import ROW
from engine.ingest.times import TimeReader
from engine.records import codes
from engine.records.measurements import PREFIX
from store.shards import ALWAYS, CONTENT, TIME, Anchor, Kind

__all__ = ["FILE", "NO_TEXT", "UNDATED", "Moment", "Rows"]

RETRACTION = "retraction"
FILE = "__file"
LONGEST_NOTE = 1_000_000  # Characters.
Value = pl.Expr | str | float | None

# What an event carries on its way to a shard, beside its content.
EXTRAS: dict[str, Any] = {
    "name": pl.String,
    "note_text": pl.String,
    "recorded_at": TIME,  # When the source says that it last wrote the row.
    "part": pl.String,
    "retracted": pl.Boolean,
}


class Rows(Cells):
    """A row with any problem is set aside whole, with the first reason that applies to it."""

    def __init__(self, frame: pl.DataFrame, times: TimeReader, numbers: NumberReader) -> None:
        super().__init__(frame, times, numbers)
        self._events: list[tuple[pl.Expr, dict[str, pl.Expr]]] = []
        self._identity: dict[str, pl.Expr] = {}
        self._retracted = pl.lit(False)
        self.order = pl.lit(None)  # Of encounters without dates, where it is not the rows' own.

    def look_up(self, table: pl.DataFrame, key: pl.Expr) -> None:
        """Add a table's other columns, where its first column equals the key."""
        first = table.columns[0]
        keys = self.frame.with_columns(key.alias(first)).select(first)
        found = keys.join(table, first, how="left", maintain_order="left")
        self.frame = self.frame.with_columns(found)

    def identify(self, patient: pl.Expr, *key: pl.Expr, movable: bool = False) -> None:
        """Say whose rows these are and what names each. Without a key, a row is its content.

        A `movable` key is unique in the whole source, so a row can be moved to another patient.
        """
        parts = [part.cast(pl.String) for part in ([*key] if movable else [patient, *key])]
        joined = pl.concat_str([part.fill_null("") for part in parts], separator="\x1f")
        has_key = pl.any_horizontal(part.is_not_null() for part in key) if key else pl.lit(False)
        self._identity = {"patient_id": patient, "key": pl.when(has_key).then(joined)}

    def retract(self, when: pl.Expr, recorded: Moment = UNDATED) -> None:
        """The source takes these rows back, and with them all that they said before."""
        self._retracted = when.fill_null(False)
        self.reject(when & self._identity["key"].is_null(), "is retracted, but has no id")
        columns = {"kind": Kind.OBSERVATION, "code": RETRACTION, "part": RETRACTION}
        stub = _expressions(columns | {"retracted": True, "recorded_at": recorded.last})
        self._events.append((self._retracted, stub))

    def emit(
        self,
        kind: Kind | pl.Expr,
        code: pl.Expr | str,
        at: Moment = UNDATED,
        *,
        when: pl.Expr | None = None,
        part: pl.Expr | str = "",
        name: Value = None,
        value: Value = None,
        text: Value = None,
        unit: Value = None,
        low: Value = None,
        high: Value = None,
        encounter: Value = None,
        end: Moment = UNDATED,
        available: Moment = UNDATED,
        amended: Moment = UNDATED,
        anchor: Anchor | pl.Expr | None = None,
        static: pl.Expr | bool = False,
        note: Value = None,
    ) -> None:
        """Make an event of each row for which `when` holds. `part` tells a row's events apart."""
        available_at = pl.max_horizontal(at.last, available.last)
        columns = _expressions(
            {
                "kind": kind,
                "code": code,
                "time": at.at,
                "precision": at.precision,
                "available_at": pl.when(static).then(pl.lit(ALWAYS, TIME)).otherwise(available_at),
                "recorded_at": pl.max_horizontal(available.last, amended.last),
                "anchor": anchor,
                "end_time": end.last,
                "numeric_value": value,
                "text_value": text,
                "unit": unit,
                "low": low,
                "high": high,
                "encounter_id": encounter,
                "name": name,
                "note_text": note,
                "part": part,
                "retracted": False,
            }
        )
        if note is not None:
            too_long = columns["note_text"].str.len_chars() > LONGEST_NOTE
            self.reject(too_long, f"the note is over {LONGEST_NOTE:,} characters")
        applies = columns["code"].is_not_null() & (True if when is None else when)
        self._events.append((applies.fill_null(False), columns))

    def trait(self, code: str, text: pl.Expr, at: Moment = UNDATED) -> None:
        """Sex, race or ethnicity: true of the patient throughout, unless it is dated."""
        value = codes.sex(text) if code == codes.SEX else text
        known = text.is_not_null()
        self.emit(Kind.DEMOGRAPHIC, code, at, text=value, when=known, part=code, static=~at.given)

    def life(self, born: Moment = UNDATED, died: Moment = UNDATED) -> None:
        # Static, since whoever has a record has been born, however vague the date of it.
        self.emit(Kind.BIRTH, codes.BIRTH, born, when=born.given, part="birth", static=True)
        self.emit(Kind.DEATH, codes.DEATH, died, when=died.given, part="death")

    def blood_pressure(self, text: pl.Expr, at: Moment, when: pl.Expr) -> pl.Expr:
        """Split a reading such as 120/80 into its two vitals, and say which rows had one."""
        reading = pl.when(when).then(text).str.extract_groups(r"^(\d+) ?/ ?(\d+)$")
        found = reading.struct[0].is_not_null()
        for position, concept in enumerate(("systolic_pressure", "diastolic_pressure")):
            value = reading.struct[position]
            self.emit(Kind.VITAL, PREFIX + concept, at, value=value, part=concept, when=found)
        return found

    def encounter(
        self,
        encounter: pl.Expr,
        setting: codes.Setting | pl.Expr,
        start: Moment,
        end: Moment,
        admission_type: pl.Expr = NO_TEXT,
        disposition: pl.Expr = NO_TEXT,
        when: pl.Expr | None = None,
    ) -> None:
        applies = pl.lit(True) if when is None else when
        for kind, at, text in (
            (Kind.ARRIVAL, start, admission_type.str.to_lowercase()),
            (Kind.DEPARTURE, end, codes.disposition(disposition)),
        ):
            self.emit(
                kind,
                setting,
                at,
                encounter=encounter,
                text=text,
                part=kind,
                when=applies & at.given,
            )

    def finish(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The events, and the rows set aside; both with `file`, `row` and `patient_id`."""
        marks = {f"makes:{index}": when for index, (when, _) in enumerate(self._events)}
        frame = self.frame.lazy().with_columns(
            **{f"own:{name}": value for name, value in self._identity.items()},
            **marks,
            **{"own:retracted": self._retracted},
            **{"own:problem": pl.coalesce(*self._problems, NO_TEXT)},
        )
        is_barren = ~pl.any_horizontal(False, *marks)
        # A retraction needs nothing but the row's identity.
        is_retraction = pl.col("own:retracted") & pl.col("own:key", "own:patient_id").is_not_null()
        reason = pl.coalesce(
            "own:problem", pl.when(is_barren).then(pl.lit("holds nothing to record"))
        )
        judged = frame.with_columns(
            pl.when(~pl.all_horizontal(is_retraction)).then(reason).alias("own:problem")
        ).collect()
        identity = {
            "file": pl.col(FILE),
            "row": pl.col(ROW),
            "patient_id": pl.col("own:patient_id"),
        }
        has_problem = pl.col("own:problem").is_not_null()
        rejected = judged.filter(has_problem).select(**identity, reason="own:problem")
        types = {name: dtype for name, dtype in (CONTENT | EXTRAS).items() if name != "subject_id"}
        sound = judged.lazy().filter(~has_problem)
        events = [
            sound.filter(pl.col(mark), pl.col("own:retracted") == columns["retracted"]).select(
                **identity,
                key="own:key",
                order=self.order.cast(pl.Float64),
                **{
                    name: columns.get(name, pl.lit(None)).cast(dtype)
                    for name, dtype in types.items()
                },
            )
            for mark, (_, columns) in zip(marks, self._events, strict=True)
        ]
        return pl.concat(events).collect(), rejected


def _expressions(values: dict[str, Any]) -> dict[str, pl.Expr]:
    return {
        name: value if isinstance(value, pl.Expr) else pl.lit(_plain(value))
        for name, value in values.items()
    }


def _plain(value: Any) -> Any:
    """Polars would give a member of an enum a type of its own."""
    return str(value) if isinstance(value, str) else value
