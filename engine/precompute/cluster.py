"""A Dask cluster as the executor of a run. Dask hands a dead worker's portions to the others."""

import asyncio
import logging
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from engine.llm.endpoint import is_loopback
from engine.precompute.bootstrap import portable_task
from engine.precompute.executors import RESUMES, Pool
from store.errors import BadInput, ChartproofError

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 60


@dataclass(frozen=True)
class _Cluster:
    client: Any
    address: str

    def size(self) -> int:
        deadline = time.monotonic() + WAIT_FOR_WORKER_SECONDS
        while not (workers := self._workers()):
            if time.monotonic() > deadline:
                raise ChartproofError(
                    f"The scheduler {self.address} has had no workers for "
                    f"{WAIT_FOR_WORKER_SECONDS:g} s. Start some with `dask worker`. {RESUMES}"
                )
            time.sleep(0.2)
        for address in workers:
            _require_private(address, "worker")
        return len(workers)

    def submit(self, request: bytes) -> Future[bytes | None]:
        executor: Executor = self.client.get_executor(pure=False)
        return executor.submit(portable_task(), request)

    def _workers(self) -> list[str]:
        try:
            if self.client.status == "running":
                return list(self.client.nthreads())
        except (OSError, RuntimeError, AttributeError):  # The client closes under the call.
            pass
        raise ChartproofError(f"The scheduler {self.address} is gone. Start it again. {RESUMES}")


@contextmanager
def cluster(address: str) -> Iterator[Pool]:
    address = address if "://" in address else f"tcp://{address}"
    _require_private(address, "scheduler")
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs Dask. Install chartproof[cluster].") from None

    for name in ("distributed", "distributed.client"):  # A failure is told in one line.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):  # Workers check what has to match.
            asyncio.run(_knock(address))
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError, AssertionError):
        certificates = ", and the certificates in Dask's configuration" * address.startswith("tls")
        raise BadInput(
            f"The scheduler {address} cannot be reached. Check that it runs{certificates}."
        ) from None
    with client:
        # One that also listens beyond loopback gives that as its address.
        _require_private(client.scheduler_info()["address"], "scheduler")
        yield _Cluster(client, address)


async def _knock(address: str) -> None:
    """A client that fails to start cannot be closed, and holds up the exit."""
    from distributed.comm.core import connect
    from distributed.security import Security

    arguments = Security().get_connection_args("client")
    (await connect(address, CONNECT_SECONDS, **arguments)).abort()


def _require_private(address: str, role: str) -> None:
    """No name is looked up."""
    try:
        parts = urlsplit(address)
        is_whole = parts.scheme in ("tcp", "tls") and parts.hostname and parts.port
    except ValueError:
        is_whole = False
    if not is_whole:
        raise BadInput(f"{address} is not a {role}'s address. Write it as tls://HOST:PORT.")
    if parts.scheme != "tls" and not is_loopback(parts.hostname or ""):
        raise BadInput(
            f"The {role} {address} is not on loopback, and results would reach it unencrypted. "
            "Use tls:// with certificates, or start it with --host 127.0.0.1."
        )
