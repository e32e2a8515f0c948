import io
import socket
import zipfile

import pytest

from icl import datasets
from icl.cli.main import main
from icl.core.errors import IclError
from icl.core.paths import data_dir
from icl.datasets import network

GOOD = b"1,2,0\n3,4,0\n5,6,1\n"


def cached():
    return [path.name for path in data_dir().rglob("*") if path.is_file()]


def test_sources_are_tried_in_order_and_then_never_again(server, monkeypatch):
    server.add("toy", GOOD, "/upstream", "/first", "/second", "/third")
    server.answers.update({"/first": [b"<html>Sign in</html>"], "/second": [GOOD], "/third": [GOOD]})
    monkeypatch.setenv("ICL_DATA_MIRROR", server.url + "/mirror/")
    for _ in range(2):
        data = datasets.load("toy")
        assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4], [5, 6]], [0, 0, 1])
        assert server.requests == ["probe", "/mirror/uci/toy.data", "/upstream", "/first", "/second"]
    assert cached() == ["toy.data"]


@pytest.mark.parametrize(
    ("failures", "waits"),
    [
        ([503, 429], [1, 2]),
        (["cut"], [1]),
        ([(429, {"Retry-After": "7"})], [7]),
        ([(503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})], [0]),
        ([(503, {"Retry-After": "soon"})], [1]),
    ],
)
def test_a_temporary_failure_is_retried_after_the_wait_that_the_server_asks_for(
    server, capfd, failures, waits
):
    server.add("toy", GOOD, "/toy")
    server.answers["/toy"] = [*failures, GOOD]
    assert datasets.fetch(["toy"]).ready == ["toy"]
    assert server.waits == waits
    assert capfd.readouterr().err == ""


def test_a_tls_failure_is_named(server):
    server.add("toy", GOOD, server.url.replace("http:", "https:") + "/toy")
    with pytest.raises(datasets.MissingDataError, match="failed the TLS check"):
        datasets.load("toy")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (GOOD[:7], r"truncated \(7 of 18 bytes\)"),
        ("cut", "broke off"),
        (GOOD.replace(b"5", b"7"), "wrong checksum"),
        (b"\n<!DOCTYPE html><title>Quota exceeded</title>", "HTML page"),
        (404, "HTTP 404"),
        (429, "HTTP 429"),
        ((429, {"Retry-After": "3600"}), "HTTP 429 and asks to wait 3600 s"),
        ((302, {"Location": "/toy"}), "redirects in a loop"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_nothing(server, answer, cause):
    file = server.add("toy", GOOD, "/toy")
    server.answers["/toy"] = [answer]
    with pytest.raises(datasets.MissingDataError, match=cause) as caught:
        datasets.load("toy")
    assert f"get  {server.url}/toy" in str(caught.value)
    assert f"put  {file.path}" in str(caught.value)
    assert cached() == []


def test_a_member_is_taken_out_of_an_archive(server):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("training.csv", GOOD)
    file = server.add("toy", GOOD, "/page#training.csv", "/toy.zip#other.csv", "/toy.zip#training.csv")
    server.answers["/page"] = [b"<html>"]
    server.answers["/toy.zip"] = [buffer.getvalue()]
    assert datasets.fetch(["toy"]).ready == ["toy"]
    assert file.path.read_bytes() == GOOD


def test_a_complete_mirror_means_no_connection(server, monkeypatch, tmp_path):
    server.add("toy", GOOD, "/toy")
    (tmp_path / "my mirror/uci").mkdir(parents=True)
    (tmp_path / "my mirror/uci/toy.data").write_bytes(GOOD)
    monkeypatch.setenv("ICL_DATA_MIRROR", (tmp_path / "my mirror").as_uri())
    assert datasets.fetch(["toy"]).ready == ["toy"]
    assert server.requests == []


def test_offline_opens_no_connection_even_to_the_mirror(server, monkeypatch):
    server.add("toy", GOOD, "/toy")
    monkeypatch.setenv("ICL_OFFLINE", "1")
    monkeypatch.setenv("ICL_DATA_MIRROR", server.url)
    assert "ICL_OFFLINE" in datasets.describe_missing(datasets.fetch(["toy"]).missing)
    assert server.requests == []


def test_a_silent_server_is_asked_once_for_all_files(server, monkeypatch):
    monkeypatch.setattr(network, "PROBE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        names = ["a", "b", "c"]
        for name in names:
            server.add(name, GOOD, f"http://127.0.0.1:{silent.getsockname()[1]}/{name}")
        for _ in range(2):
            missing = datasets.fetch(names).missing
            assert [dataset.name for dataset in missing] == names
        assert "cannot be reached" in datasets.describe_missing(missing)
        silent.settimeout(5)
        silent.accept()[0].close()
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_verify_finds_a_damaged_file_and_fetch_replaces_it(server, capsys):
    file = server.add("toy", GOOD, "/toy")
    assert (main(["data", "verify"]), main(["data", "verify", "toy"])) == (0, 1)
    file.path.parent.mkdir(parents=True)
    file.path.write_bytes(GOOD[:5])
    assert main(["data", "verify"]) == 1
    assert "is truncated" in capsys.readouterr().err
    assert main(["data", "fetch"]) == 1
    assert file.path.read_bytes() == GOOD[:5]
    server.answers["/toy"] = [GOOD]
    assert (main(["data", "fetch"]), main(["data", "verify", "toy"])) == (0, 0)


def test_an_unwritable_folder_is_named(server, monkeypatch, tmp_path):
    server.add("toy", GOOD, "/toy")
    server.answers["/toy"] = [GOOD]
    (tmp_path / "file").touch()
    monkeypatch.setenv("ICL_DATA_DIR", str(tmp_path / "file/data"))
    with pytest.raises(IclError, match="Cannot write .*file/data"):
        datasets.load("toy")
