"""Checks on the machine: Python, its libraries, and the workspace's folder and disk."""

import os
import platform
import re
import shutil
from importlib import metadata
from pathlib import Path

from engine.doctor.finding import Advice
from store.errors import BadInput

GB = 2**30
LEAST_FREE = 1 * GB
NETWORK_FILE_SYSTEMS = re.compile(r"nfs|cifs|smb|afp|afs|9p|ceph|gluster|gpfs|lustre|sshfs|dav")


def python() -> str:
    """pip has refused an older Python already, so what is left to check is the libraries."""
    running = f"{platform.python_version()} on {platform.system()}"
    try:
        needed = [each for each in metadata.requires("chartproof") or () if "extra ==" not in each]
    except metadata.PackageNotFoundError:
        return Advice(f"{running}. Chartproof is not installed: run `pip install .` in its folder.")
    names = (re.split(r"[^\w.-]", each)[0] for each in needed)
    if missing := [name for name in names if not _is_installed(name)]:
        raise BadInput(f"Libraries are missing: run `pip install {' '.join(missing)}`.")
    return f"{running}, with all {len(needed)} libraries."


def permissions(folder: Path) -> str:
    if not folder.exists():
        if not os.access(parent := _nearest(folder), os.W_OK | os.X_OK):
            raise BadInput(f"{folder} cannot be made in {parent}: choose another --workspace.")
        return f"{folder} can be made."
    for path in (folder, *folder.iterdir()):
        if not os.access(path, os.R_OK | os.W_OK):
            raise BadInput(f"{path} cannot be written: run as its owner, or correct it with chown.")
    if folder.stat().st_mode & 0o077:
        raise BadInput(f"Other users can reach the patient data: run `chmod 700 {folder}`.")
    return "Only the workspace's owner can read it."


def disk(folder: Path) -> str:
    free = shutil.disk_usage(_nearest(folder)).free
    if free < LEAST_FREE:
        raise BadInput(f"Only {free / GB:.1f} GB is free for the workspace: make room, or move it.")
    return f"{free / GB:,.0f} GB free."


def file_system(folder: Path) -> str:
    from psutil import disk_partitions

    place = _nearest(folder)
    holding = [each for each in disk_partitions(all=True) if place.is_relative_to(each.mountpoint)]
    if not holding:
        return Advice("Unknown. Keep the workspace on a local disk.")
    kind = max(reversed(holding), key=lambda each: len(each.mountpoint)).fstype
    if NETWORK_FILE_SYSTEMS.search(kind):
        raise BadInput(
            f"The workspace is on a network file system ({kind}), where SQLite's locks can fail "
            "and damage it: move it to a local disk. Workers may mount it from there."
        )
    return f"Local ({kind})."


def _is_installed(name: str) -> bool:
    """XGBoost's build without CUDA is a package of its own."""
    return any(any(metadata.distributions(name=each)) for each in (name, f"{name}-cpu"))


def _nearest(folder: Path) -> Path:
    whole = folder.resolve()
    return next(each for each in (whole, *whole.parents) if each.exists())
