"""What a worker runs before it can import the engine. It needs the standard library alone."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[2]


def start_local_worker(threads: int) -> None:
    for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):  # Read once, at import.
        os.environ[variable] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The driver tells of an interruption.
    threading.Thread(target=_end_with_driver, daemon=True).start()


def _end_with_driver() -> None:
    driver = multiprocessing.parent_process()
    assert driver is not None
    driver.join()
    os._exit(1)


def portable_task() -> Callable[[bytes], bytes | None]:
    """A closure is sent whole, so neither the scheduler nor a worker has to import it.

    It takes the engine from the driver's folder where it can see that, and else from its own
    installation. It gives None where there is neither.
    """
    drivers = str(ROOT)

    def chartproof(request: bytes) -> bytes | None:
        import sys
        from importlib.util import find_spec

        installed = find_spec("chartproof")
        folders = [drivers, *((installed and installed.submodule_search_locations) or ())]
        usable = [each for each in folders if Path(each, "engine", "precompute").is_dir()]
        if usable and usable[0] not in sys.path:
            sys.path.insert(0, usable[0])
        try:
            from engine.precompute.worker import answer
        except ImportError:
            return None
        return answer(request)

    return chartproof
