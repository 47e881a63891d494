"""A page's reads share connections, and see what each would have seen on its own."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from store.connections import reusing_connections
from store.view import View


def test_a_connection_is_reused_only_when_free_and_only_within_the_block(hospital):
    workspace = hospital.workspace

    def taken():
        with workspace.connect() as connection:
            return connection

    with reusing_connections(), ThreadPoolExecutor(1) as elsewhere:
        first = taken()
        assert elsewhere.submit(taken).result() is not first
        with workspace.connect() as again:
            assert again is first is not taken()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        first.execute("SELECT 1")


def test_a_reused_connection_sees_later_writes_and_holds_no_lock(hospital):
    hospital.stay("s", 1, 3)
    with reusing_connections(), ThreadPoolExecutor(1) as elsewhere:
        assert not View.of(hospital.workspace).sources
        with hospital.workspace.connect() as abandoned:
            abandoned.execute("BEGIN IMMEDIATE")
        elsewhere.submit(hospital.ingest).result()
        assert View.of(hospital.workspace).sources
