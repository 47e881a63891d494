"""Finds the files under the given paths, and unpacks archives within stated limits."""

import errno
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, cast

from store.errors import BadInput
from store.workspace import DATABASE

MOST_FILES = 1_000_000
MOST_NESTED_ARCHIVES = 2
MOST_EXPANSION = 200  # Times its own size that an archive may unpack to...
FREE_EXPANSION = 64 * 2**20  # ...beyond this many bytes.
HEAD_BYTES = 2**17
BLOCK_BYTES = 2**20
GZIP_MAGIC = b"\x1f\x8b"
BROKEN_STREAM = (
    EOFError,
    NotImplementedError,  # A zip that claims a version of the future.
    UnicodeDecodeError,  # In the name of a member.
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class InputFile:
    name: str  # As shown to people: relative to the given path, through any archives.
    path: Path

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).name.partition(".")[0].lower()

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    @cached_property
    def gzipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(2) == GZIP_MAGIC

    def head(self, size: int = HEAD_BYTES) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        opened = gzip.open(self.path) if self.gzipped else self.path.open("rb")  # noqa: SIM115
        with _whole(self.name), opened as stream:
            yield cast("IO[bytes]", stream)


def cut_short(name: str) -> BadInput:
    return BadInput(f"{name} is cut short or corrupt. Copy or export it again.")


@contextmanager
def _whole(name: str) -> Iterator[None]:
    try:
        yield
    except BROKEN_STREAM:
        raise cut_short(name) from None
    except OSError as error:  # A damaged zip makes its reader seek to before the file's start.
        raise cut_short(name) if error.errno == errno.EINVAL else error from None


def find_files(paths: Sequence[Path], scratch: Path) -> list[InputFile]:
    """Archive members land in `scratch` under numbers, so their names never reach the disk."""
    unpacker = _Unpacker(scratch)
    found: dict[Path, InputFile] = {}
    for path in paths:
        if not path.exists():
            raise BadInput(f"{path} does not exist. Check the path.")
        top = path.absolute().name
        for each in _walk(path):
            name = PurePosixPath(top, each.relative_to(path).as_posix()).as_posix()
            found.setdefault(each.resolve(), InputFile(_printable(name), each))
            _check_count(len(found), str(path))
    return [member for file in found.values() for member in unpacker.expand(file, depth=0)]


def _walk(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above and not (path / DATABASE).exists():
        for child in sorted(path.iterdir()):
            if not _is_litter(child.name):
                yield from _walk(child, above | {path.resolve()})


def _is_litter(name: str) -> bool:
    """What operating systems and spreadsheets leave beside people's files."""
    parts = [part for part in PurePosixPath(name).parts if part != ".."]
    return any(part.startswith((".", "~$", "__MACOSX")) or part == "Thumbs.db" for part in parts)


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _check_count(count: int, name: str) -> None:
    if count > MOST_FILES:
        raise BadInput(f"{name} holds more than {MOST_FILES:,} files. Ingest it in parts.")


class _Unpacker:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.count = 0
        self.allowance = 0

    def expand(self, file: InputFile, depth: int) -> Iterator[InputFile]:
        head = file.head(512)
        if head.startswith(b"PK\x03\x04") and not is_office_file(file):
            members = self._zip_members(file)
        elif head[257:262] == b"ustar" or file.name.endswith((".tar.bz2", ".tar.xz")):
            members = self._tar_members(file)
        else:
            yield file
            return
        if depth == MOST_NESTED_ARCHIVES:
            raise BadInput(
                f"{file.name} lies in archives more than {MOST_NESTED_ARCHIVES} deep. "
                "Unpack the outer ones first."
            )
        if depth == 0:
            self.allowance = most_bytes_from(file)
        with _whole(file.name):
            unpacked = sorted(members, key=lambda member: member.name)
        for member in unpacked:
            yield from self.expand(member, depth + 1)

    def _zip_members(self, file: InputFile) -> Iterator[InputFile]:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = [e for e in archive.infolist() if not (e.is_dir() or _is_litter(e.filename))]
            self._reserve(file, sum(entry.file_size for entry in entries))
            for entry in entries:
                try:
                    content = archive.open(entry)
                except (RuntimeError, NotImplementedError):
                    raise BadInput(
                        f"{file.name} is encrypted or packed in an unusual way. Unpack it first."
                    ) from None
                yield self._copy(file, entry.filename, content)

    def _tar_members(self, file: InputFile) -> Iterator[InputFile]:
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
            for entry in archive:
                self._reserve(file, entry.size + tarfile.BLOCKSIZE)
                if entry.isfile() and not _is_litter(entry.name):
                    content = cast("IO[bytes]", archive.extractfile(entry))
                    yield self._copy(file, entry.name, content)

    def _reserve(self, file: InputFile, size: int) -> None:
        self.allowance -= size
        if self.allowance < 0:
            raise too_expansive(file)

    def _copy(self, archive: InputFile, name: str, content: IO[bytes]) -> InputFile:
        self.count += 1
        _check_count(self.count, archive.name)
        target = self.scratch / f"member-{self.count}"
        with content, target.open("wb") as copy:
            while block := content.read(BLOCK_BYTES):
                copy.write(block)
        return InputFile(_printable(f"{archive.name}/{name.removeprefix('./')}"), target)


def most_bytes_from(file: InputFile) -> int:
    return FREE_EXPANSION + MOST_EXPANSION * file.size


def too_expansive(file: InputFile) -> BadInput:
    return BadInput(
        f"{file.name} unpacks to more than {MOST_EXPANSION} times its size. "
        "If you trust it, unpack it yourself."
    )


def is_office_file(file: InputFile) -> bool:
    """A workbook or a document is a zip, but not an archive of other files."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            return False
        if sum(entry.file_size for entry in archive.infolist()) > most_bytes_from(file):
            raise too_expansive(file)
        return True
