"""The `chartproof` command."""

import os
import sys
from pathlib import Path


def main() -> None:
    # Threads that spin while they wait made training three times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Polars's allocator then reuses freed memory, which is cheaper than asking the system again.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:5000,oversize_threshold:0")
    # `engine` and `store` lie beside this file, as they do for Streamlit's app.py.
    sys.path.insert(0, str(Path(__file__).parent))
    from engine.cli.main import run

    run()


if __name__ == "__main__":
    main()
