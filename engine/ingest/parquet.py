"""Tables in Parquet files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from engine.ingest.files import InputFile, cut_short
from engine.ingest.tables import ROW, ROWS_PER_BATCH, Table, TableBatch
from engine.ingest.times import YEARS
from store.errors import BadInput


@dataclass
class ParquetTable(Table):
    @classmethod
    def open(cls, file: InputFile) -> "ParquetTable":
        try:
            return cls(file, file.name, pa.parquet.read_schema(file.path).names)
        except (pa.ArrowException, OSError, UnicodeError):
            raise cut_short(file.name) from None

    def _read(self, chosen: dict[int, str]) -> Iterator[TableBatch]:
        names = {self.header[position]: column for position, column in chosen.items()}
        try:
            with pa.parquet.ParquetFile(self.file.path, pre_buffer=False) as parquet:
                done = 0
                for block in parquet.iter_batches(ROWS_PER_BATCH, columns=list(names)):
                    block.validate(full=True)
                    frame = pl.DataFrame(map(_plain, pl.DataFrame(block).rename(names)))
                    frame = frame.with_columns(pl.int_range(pl.len()).alias(ROW) + done + 1)
                    done += frame.height
                    yield TableBatch(frame, [], done / parquet.metadata.num_rows)
        except (pa.ArrowException, OSError):
            raise cut_short(self.name) from None
        except pl.exceptions.PolarsError:
            raise BadInput(
                f"{self.name} has a column that is neither text, numbers nor times. "
                "Export it without that column."
            ) from None


def _plain(cells: pl.Series) -> pl.Series:
    """Cells that are no number, truth value or likely time are read as their text would be."""
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        if cells.dt.year().is_between(*YEARS).sum() == cells.count():
            return cells
        # Such as 9999-12-31 for "never". Further out, a time cannot even be written down.
        limits = pl.Series([datetime(1, 1, 2), datetime(9999, 12, 30)])
        zone = getattr(cells.dtype, "time_zone", None)
        coarse = pl.Date() if cells.dtype == pl.Date else pl.Datetime("ms", zone)
        counts = cells.cast(coarse).to_physical().clip(*limits.cast(coarse).to_physical())
        return counts.cast(coarse).cast(pl.String)
    if cells.dtype == pl.List(pl.String):
        return cells.list.join(" ")
    if cells.dtype.is_nested():
        return pl.repeat(None, cells.len(), dtype=pl.String, eager=True).alias(cells.name)
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    return cells.cast(pl.String) if cells.dtype in (pl.Binary, pl.Time) else cells
