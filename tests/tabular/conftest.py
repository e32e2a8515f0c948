import pytest

from icl.cli.main import main
from icl.tabular.sample import sample_orders


@pytest.fixture
def write(tmp_path):
    """Store text as UTF-8, or bytes, exactly; returns the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `icl` in the test's folder; returns what it printed, or its error if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == int(fails), printed.err
        return printed.err if fails else printed.out

    return command


@pytest.fixture
def orders(write):
    """A small clean orders.csv."""
    return write(sample_orders(150, faults=False).to_csv(index=False), "orders.csv")
