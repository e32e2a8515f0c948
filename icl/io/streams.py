"""From a path or standard input to plain bytes, and from those to lines of text."""

import bz2
import gzip
import io
import json
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from icl.core.errors import InputError
from icl.io import limits
from icl.io.encodings import find_encoding

_BLOCK = 1 << 20
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ\x00": lzma.open}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c\x1d]")


@contextmanager
def open_bytes(path: str, name: str) -> Iterator[IO[bytes]]:
    """The content of `path`, or of standard input for "-", unpacked and seekable."""
    with ExitStack() as stack:
        if path == "-" and sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file, or pipe one in.")
        stream: IO[bytes] = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if path == "-" or not stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        start = peek(stream, 8)
        for magic, unpacker in _UNPACKERS.items():
            if start.startswith(magic):
                plain = stack.enter_context(tempfile.TemporaryFile())
                with unpacker(stream) as packed:
                    while block := packed.read(_BLOCK):
                        plain.write(block)
                        limits.check_expansion(name, stream.tell(), plain.tell())
                stream = plain
        stream.seek(0)
        yield stream


def peek(stream: IO[bytes], size: int) -> bytes:
    """The first bytes. The stream is left at its start."""
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def archive_members(stream: IO[bytes], name: str) -> list[str]:
    """The names in a zip archive, after checking its declared sizes, which zipfile enforces on reading."""
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        members = archive.namelist()
    limits.check_expansion(name, size_of(stream), unpacked)
    limits.check_loadable(name, unpacked)
    return members


def text_lines(stream: IO[bytes], name: str, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """The lines of a text file, each with whatever line end it has."""
    opening = peek(stream, 4096)
    unicode = json.detect_encoding(opening)  # It knows byte-order marks, and UTF-16 without one.
    try:
        start = opening.decode(encoding or unicode, errors="replace")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    if len(_CONTROL.findall(start)) > 2 + len(start) / 25 or start.startswith("%PDF-"):
        raise InputError(
            f"{name} is a binary file, not a table. Give CSV, TSV, Excel, Parquet, JSON Lines, .mat or .npz."
        )
    encoding = encoding or (find_encoding(stream, name, notes) if unicode == "utf-8" else unicode)
    stream.seek(0)
    return _lines(io.TextIOWrapper(stream, encoding, newline=""), name)


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    try:
        while line := text.readline(limits.MAX_LINE_CHARACTERS):
            if len(line) == limits.MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name} has a line longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters. "
                    "Put each row on a line of its own."
                )
            # Joined files have a byte-order mark in the middle, and DOS ended files with Ctrl-Z.
            yield line.lstrip("\ufeff\x1a")
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {text.encoding} text. Name its encoding with --encoding, or save it as UTF-8."
        ) from error
    finally:
        text.close()
