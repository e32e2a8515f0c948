"""Download files into the data folder. A file gets its final name only after it has been verified."""

import hashlib
import io
import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from icl.core.errors import IclError
from icl.core.files import atomic_path
from icl.core.paths import data_dir
from icl.datasets import network

TIMEOUT_SECONDS = 30
ATTEMPTS = 3
#: The wait before the second attempt, unless the server names one. It doubles with each attempt.
BACKOFF_SECONDS = 1.0
#: A server that asks for a longer wait is skipped in favour of the next mirror.
MAX_WAIT_SECONDS = 60


@dataclass(frozen=True)
class RemoteFile:
    """A file of the catalogue."""

    #: Its path within the data folder and within a mirror.
    name: str
    #: Upstream first, then the pinned mirrors. "archive.zip#member" names a file inside an archive.
    urls: tuple[str, ...]
    sha256: str | None
    size: int | None = None
    #: For a file with no published checksum: how many data rows it must hold.
    arff_rows: int | None = None

    @property
    def path(self) -> Path:
        return data_dir() / self.name


class _SourceFailed(Exception):
    """One source did not deliver the file; the next may."""


def sha256_of(path: Path) -> str:
    """The hexadecimal digest of a file."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise IclError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def defect(file: RemoteFile, path: Path) -> str | None:
    """What is wrong with the copy of `file` at `path`, or None if it is sound."""
    digest = sha256_of(path)
    if digest == file.sha256:
        return None
    content = path.read_bytes()
    if content[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        return "is an HTML page, not data"
    if file.size is not None and len(content) < file.size:
        return f"is truncated ({len(content):,} of {file.size:,} bytes)"
    if file.sha256 is not None:
        return f"has the wrong checksum (SHA-256 {digest[:12]}..., expected {file.sha256[:12]}...)"
    lines = (line.strip() for line in content.splitlines())
    rows = sum(1 for line in lines if line and not line.startswith((b"@", b"%")))
    if rows != file.arff_rows:
        return f"is truncated or another file ({rows:,} data rows, expected {file.arff_rows:,})"
    return None


def obtain(
    files: Iterable[RemoteFile], on_download: Callable[[RemoteFile], None] | None = None
) -> dict[RemoteFile, list[str]]:
    """Put a verified copy of each file at its `path`. Returns the files that failed, with the causes.

    The order is the data folder, ICL_DATA_MIRROR, upstream, the pinned mirrors.
    """
    lacking: dict[RemoteFile, list[str]] = {}
    for file in dict.fromkeys(files):
        if not os.path.isfile(file.path):
            lacking[file] = []
        elif problem := defect(file, file.path):
            lacking[file] = [f"the copy at {file.path} {problem}"]

    def try_sources(file: RemoteFile, sources: Iterable[str | Path]) -> None:
        for source in sources:
            try:
                _require_available(source)
                if on_download:
                    on_download(file)
                _install(file, source)
            except _SourceFailed as failure:
                if str(failure) not in lacking[file]:
                    lacking[file].append(str(failure))
            else:
                del lacking[file]
                return

    for file in list(lacking):
        try_sources(file, _in_mirror(file))
    # Probed only after the mirror, so that no other server is contacted if the mirror is complete.
    network.probe(url for file in lacking for url in file.urls)
    for file in list(lacking):
        try_sources(file, file.urls)
    return lacking


def _in_mirror(file: RemoteFile) -> list[str | Path]:
    mirror = os.environ.get("ICL_DATA_MIRROR", "")
    if not mirror:
        return []
    if mirror.lower().startswith(("http://", "https://")):
        return [f"{mirror.rstrip('/')}/{file.name}"]
    if mirror.startswith("file://"):
        mirror = url2pathname(urlsplit(mirror).path)
    return [Path(mirror).expanduser() / file.name]


def _require_available(source: str | Path) -> None:
    if isinstance(source, Path):
        if not os.path.isfile(source):
            raise _SourceFailed(f"ICL_DATA_MIRROR has no {source}")
        if not os.access(source, os.R_OK):
            raise _SourceFailed(f"{source} is not readable")
    elif network.offline_requested():
        raise _SourceFailed("ICL_OFFLINE forbids downloads")
    elif not network.reachable(source):
        raise _SourceFailed(f"{_host(source)} cannot be reached")


def _install(file: RemoteFile, source: str | Path) -> None:
    with atomic_path(file.path) as temporary:
        if isinstance(source, Path):
            shutil.copyfile(source, temporary)
        else:
            temporary.write_bytes(_download(source))
        if problem := defect(file, temporary):
            where = f"at {source}" if isinstance(source, Path) else f"from {_host(source)}"
            raise _SourceFailed(f"the copy {where} {problem}")


def _download(url: str) -> bytes:
    """Fetch `url`, and try again after a failure that may be temporary."""
    import requests

    url, _, member = url.partition("#")
    for attempt in range(ATTEMPTS):
        try:
            response = requests.get(url, timeout=TIMEOUT_SECONDS)
            response.raise_for_status()
            return zipfile.ZipFile(io.BytesIO(response.content)).read(member) if member else response.content
        except (zipfile.BadZipFile, zlib.error, KeyError):
            cause, wait = f"did not send an archive that holds {member}", None
        except requests.RequestException as error:
            cause, wait = _diagnose(error, BACKOFF_SECONDS * 2**attempt)
        if wait is None or attempt == ATTEMPTS - 1:
            break
        time.sleep(wait)
    raise _SourceFailed(f"{_host(url)} {cause}")


def _diagnose(error: Exception, backoff: float) -> tuple[str, float | None]:
    """What went wrong, and how long to wait before trying again; None if that would not help."""
    from requests import exceptions
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            cause, wait = f"answered with HTTP {response.status_code}", backoff
            if response.status_code < 500 and response.status_code not in (408, 429):
                return cause, None
            with suppress(KeyError, InvalidHeader):
                wait = Retry().parse_retry_after(response.headers["Retry-After"])
            return (
                (f"{cause} and asks to wait {wait:.0f} s", None) if wait > MAX_WAIT_SECONDS else (cause, wait)
            )
        case exceptions.SSLError():
            return "failed the TLS check (behind a proxy, set REQUESTS_CA_BUNDLE to its certificate)", None
        case exceptions.TooManyRedirects():
            return "redirects in a loop", None
        case exceptions.ProxyError():
            return "cannot be reached through the proxy", None
        case exceptions.Timeout():
            return f"did not answer within {TIMEOUT_SECONDS} s", None
        case exceptions.ChunkedEncodingError():
            return "broke off the transfer, leaving it truncated", backoff
        case exceptions.ConnectionError():
            return "refused, dropped or stalled the connection", backoff
    return f"sent an unusable answer ({type(error).__name__})", None


def _host(url: str) -> str:
    """The host and port, without any password, which must not appear in a message."""
    return urlsplit(url).netloc.rpartition("@")[2]
