"""The `chartproof` command."""

import os
import sys
from pathlib import Path

LIBRARY_SETTINGS = {
    # Threads that spin while they wait made training three times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    # Polars's allocator then reuses freed memory, which is cheaper than asking the system again.
    "_RJEM_MALLOC_CONF": "narenas:1,dirty_decay_ms:5000,oversize_threshold:0",
}


def main() -> None:
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    # `engine` and `store` lie beside this file, as they do for Streamlit's app.py.
    sys.path.insert(0, str(Path(__file__).parent))
    from engine.cli.main import run

    run()


if __name__ == "__main__":
    main()
