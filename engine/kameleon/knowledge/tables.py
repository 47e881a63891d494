"""Reads triples that are already stated: UMLS's RRF files, and a plain table."""

from collections.abc import Iterator, Set
from pathlib import Path

import polars as pl

from engine.ingest.files import InputFile
from engine.ingest.opening import open_tables
from engine.ingest.tables import ROW
from engine.kameleon.knowledge.graph import Origin, Source, Triple
from store.errors import BadInput

CONCEPTS, RELATIONS = "MRCONSO.RRF", "MRREL.RRF"
_CONCEPT_COLUMNS = {"cui": 0, "language": 1, "status": 2, "name": 14, "suppressed": 16}
_RELATION_COLUMNS = {"first": 0, "second": 4, "relation": 7, "id": 8, "by": 10, "suppressed": 14}
COLUMNS = ("subject", "relation", "object")


def umls_triples(relations_file: Path, concepts: Set[str]) -> Iterator[Triple]:
    """The named relations of concepts that patients have. RELA reads from CUI2 to CUI1."""
    concepts_file = relations_file.with_name(CONCEPTS)
    if not concepts_file.is_file():
        raise BadInput(f"{relations_file} has no names without {CONCEPTS}. Put that beside it.")
    key = pl.col("name").str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars()
    names = _rrf(concepts_file, _CONCEPT_COLUMNS).filter(language="ENG")
    ours = names.filter(key.is_in(list(concepts))).collect(engine="streaming")
    ends, relation = pl.col("first", "second"), pl.col("relation")
    related = (
        _rrf(relations_file, _RELATION_COLUMNS)
        .filter(relation != "", pl.any_horizontal(ends.is_in(ours["cui"].implode())))
        .collect(engine="streaming")
        # Each relation is listed in both directions. The shorter name is the active one.
        .sort(relation.str.len_chars(), "id")
        .with_columns(pair=pl.min_horizontal(ends) + pl.max_horizontal(ends))
        .unique(["pair", "by"], keep="first", maintain_order=True)
    )
    wanted = pl.concat([related["first"], related["second"]]).implode()
    preferred = names.filter(pl.col("cui").is_in(wanted), status="P").collect(engine="streaming")
    name = dict(pl.concat([ours, preferred]).reverse().select("cui", "name").iter_rows())
    for row in related.iter_rows(named=True):
        if row["first"] in name and row["second"] in name:
            source = Source(Origin.UMLS, f"{row['by']} {row['id']}")
            verb = "is a" if row["relation"] == "isa" else row["relation"].replace("_", " ")
            yield Triple(name[row["second"]], verb, name[row["first"]], (source,))


def table_triples(path: Path) -> Iterator[Triple]:
    """A table with `subject`, `relation`, `object` and, if it likes, `source`."""
    tables = [t for t in open_tables(InputFile(str(path), path)) if set(COLUMNS) <= set(t.columns)]
    if not tables:
        raise BadInput(
            f"{path} is not PubMed XML, MEDLINE, PubTator or {RELATIONS}. If it is a table "
            f"of triples, give it the columns {', '.join(COLUMNS)}."
        )
    for batch in (batch for table in tables for batch in table.batches((*COLUMNS, "source"))):
        for number, fault in batch.ragged:
            raise BadInput(f"{path}, row {number}: it {fault}. Mend it.")
        for row in batch.frame.cast(pl.String).iter_rows(named=True):
            if not all(row[column] for column in COLUMNS):
                raise BadInput(
                    f"{path}, row {row[ROW]}: a part of the triple is empty. Fill it in."
                )
            source = Source(Origin.TABLE, f"{path.name}, row {row[ROW]}", row.get("source") or "")
            yield Triple(row["subject"], row["relation"], row["object"], (source,))


def _rrf(path: Path, columns: dict[str, int]) -> pl.LazyFrame:
    rows = pl.scan_csv(
        path,
        separator="|",
        has_header=False,
        quote_char=None,
        infer_schema=False,
        encoding="utf8-lossy",
        glob=False,
    )
    named = rows.select(pl.nth(place).alias(name) for name, place in columns.items())
    return named.filter(suppressed="N")
