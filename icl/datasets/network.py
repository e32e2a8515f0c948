"""Find out once, and quickly, which servers can be reached."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

PROBE_SECONDS = 4.0
# Long enough for one command, short enough that a notebook notices a network that has come back.
CACHE_SECONDS = 300.0

_cache: dict[str, tuple[bool, float]] = {}


def offline_requested() -> bool:
    """Whether ICL_OFFLINE forbids connections."""
    return os.environ.get("ICL_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def origin(url: str) -> str:
    """The scheme, host and port of a URL."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def probe(urls: Iterable[str]) -> None:
    """Contact the servers of `urls` in parallel, except those with a cached result."""
    now = time.monotonic()
    unknown = {
        server
        for server in map(origin, urls)
        if server not in _cache or now - _cache[server][1] > CACHE_SECONDS
    }
    if offline_requested() or not unknown:
        return
    import requests

    answered: set[str] = set()

    def ping(server: str) -> None:
        # An HTTP request rather than a bare socket, so that proxies are honoured. Any answer counts, even
        # a failed TLS handshake: the download will then report that failure.
        with suppress(requests.RequestException, ValueError):
            with suppress(requests.exceptions.SSLError):
                requests.head(server, timeout=PROBE_SECONDS, allow_redirects=False)
            answered.add(server)

    # Daemon threads, because no timeout bounds a name lookup.
    threads = [threading.Thread(target=ping, args=(server,), daemon=True) for server in unknown]
    deadline = time.monotonic() + PROBE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    _cache.update({server: (server in answered, time.monotonic()) for server in unknown})


def reachable(url: str) -> bool:
    """Whether the server of `url` answered its probe."""
    probe([url])
    return not offline_requested() and _cache[origin(url)][0]
