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
from itertools import islice
from typing import IO, Any

from chardetng_py import EncodingDetector

from icl.core.errors import InputError
from icl.io import limits

_BLOCK = 1 << 20
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ\x00": lzma.open}
#: Python's codecs of these names lack characters that Windows writes.
_WINDOWS_CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c\x1d\ufffd]")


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
    if encoding is None:
        encoding = _detect_encoding(stream)
        if not encoding.lower().startswith("utf"):
            notes.append(f"It is not UTF-8, so it was read as {encoding.capitalize()} (--encoding).")
    try:
        start = peek(stream, 4096).decode(encoding, errors="replace")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    if len(_CONTROL.findall(start)) > 2 + len(start) / 25 or start.startswith("%PDF-"):
        raise InputError(
            f"{name} is a binary file, not a table. Give CSV, TSV, Excel, Parquet, JSON Lines, .mat or .npz."
        )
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


def _detect_encoding(stream: IO[bytes]) -> str:
    """The standard library recognises byte-order marks and UTF-16, and chardetng everything else."""
    if (unicode := json.detect_encoding(peek(stream, 4))) != "utf-8":
        return unicode
    # The detector is slow and ASCII tells it nothing, so it gets the first blocks that hold anything else.
    blocks = iter(lambda: stream.read(1 << 16) + stream.readline(1 << 16), b"")
    sample = b"".join(islice((block for block in blocks if not block.isascii()), 4))
    detector = EncodingDetector()
    detector.feed(sample, last=not stream.read(1))
    # The hint favours Windows-1252. Without it, a lone pound sign is taken for a Polish letter.
    guess = detector.guess(tld=b"uk", allow_utf8=True)
    return _WINDOWS_CODECS.get(guess, guess)
