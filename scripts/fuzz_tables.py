"""Fuzz the table reader or the loader of a detector's or a cell model's file.

Anything but an `IclError` is a fault.

Needs atheris, which is not among the pinned packages. libFuzzer's own flags follow the target:

    pip install atheris
    python scripts/fuzz_tables.py reader -max_total_time=60
    python scripts/fuzz_tables.py loader -max_total_time=60
    python scripts/fuzz_tables.py cells -max_total_time=60
"""

import gzip
import json
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
import numpy as np

with atheris.instrument_imports(include=["icl"]):
    import icl
    from icl.core import model_file
    from icl.core.errors import IclError
    from icl.tabular.api import fit_table, score_table
    from icl.tabular.matrix import read_matrix
    from icl.tabular.model import TableModel
    from icl.tabular.sample import sample_orders

ORDERS = sample_orders(12, faults=False)
ODD_VALUES: list[Any] = [None, True, -1, 0, 1, 99, 0.5, 1e308, float("nan"), "", "date", "icl", [], [0], {}]


def seed_reader(folder: Path) -> None:
    small = ORDERS.iloc[:7, [0, 1, 3, 7, 10]]
    small.to_csv(folder / "plain", index=False)
    small.to_csv(folder / "german", sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16")
    small.to_json(folder / "lines", orient="records", lines=True, date_format="iso")
    small.to_parquet(folder / "parquet")
    small.to_excel(folder / "book.xlsx")
    np.savez(folder / "arrays", X=np.eye(6), y=np.arange(6) < 1)
    text = "Title\n\na;b;c\n" + '"1.234,5 €";13/01/24 1:30 PM;(5%)\nn/a;2 Jan 2024;7 kg\n' * 3 + "Total;;\n"
    (folder / "messy").write_bytes(text.encode("cp1252"))
    (folder / "quotes").write_bytes(
        'a,b\n"3\\" Łódź",43:01:00\n"x\ny",24:00\n"Big" Joe,1:00\n'.encode("cp1250")
    )
    (folder / "packed").write_bytes(gzip.compress(text.encode()))


def read(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    try:
        assert np.isfinite(read_matrix(path).X).all()
    except IclError as error:
        # The reader reports any failure as damage. One that arose in our own code is still a fault.
        if isinstance(cause := error.__cause__, LookupError | TypeError | ArithmeticError | RuntimeError):
            assert Path(traceback.extract_tb(cause.__traceback__)[-1].filename).parts[-3] != "icl"


def load(path: Path, original: Path, data: bytes) -> None:
    """The checksum stops every damaged byte, so most inputs edit the contents and sign them again."""
    choices = atheris.FuzzedDataProvider(data)
    if choices.ConsumeIntInRange(0, 3) == 0:
        content, at = original.read_bytes(), choices.ConsumeIntInRange(0, 8000)
        path.write_bytes(content[:at] + (patch := choices.ConsumeBytes(16)) + content[at + len(patch) :])
    else:
        file = model_file.read_model_file(original)
        for _ in range(choices.ConsumeIntInRange(1, 3)):
            _edit(file, choices)
        model_file.write_model_file(file, path)
    with suppress(IclError):
        if isinstance(model := icl.load(path), TableModel):
            score_table(ORDERS[:2], model=model, explain=1)


def _edit(file: model_file.ModelFile, choices: Any) -> None:
    if choices.ConsumeBool():
        name = choices.PickValueInList(sorted(file.arrays))
        array = np.atleast_1d(file.arrays[name])
        changed = [
            array[:0],
            array[1:],
            array.T,
            array[None],
            array * np.nan,
            array + 1e300,
            -1.0 * array,
            array > 0,
            array[::-1],
            array + 1,
        ]
        file.arrays[name] = choices.PickValueInList(changed)
        return
    parent: Any = file.manifest
    while parent:
        key = choices.PickValueInList(list(parent) if isinstance(parent, dict) else list(range(len(parent))))
        if not isinstance(parent[key], dict | list) or choices.ConsumeIntInRange(0, 7) == 7:
            parent[key] = json.loads(json.dumps(choices.PickValueInList(ODD_VALUES)))
            return
        parent = parent[key]


def main() -> None:
    if sys.argv[1:2] not in (["reader"], ["loader"], ["cells"]):
        raise SystemExit(__doc__)
    target, *flags = sys.argv[1:]
    warnings.simplefilter("ignore")
    folder = Path(tempfile.mkdtemp(prefix="icl-fuzz-"))
    (corpus := folder / "corpus").mkdir()
    path, original = folder / "input", folder / "model"
    arguments = [sys.argv[0], f"-artifact_prefix={folder}/", "-timeout=30", *flags, str(corpus)]
    if target == "reader":
        seed_reader(corpus)
        atheris.Setup(arguments, lambda data: read(path, data))
    else:
        # With this many rows the cell model has trees.
        model = (
            fit_table(sample_orders(), keep_personal=True)
            if target == "cells"
            else fit_table(ORDERS, method="knn")
        )
        model.save(original)
        atheris.Setup([*arguments, "-len_control=0", "-max_len=40"], lambda data: load(path, original, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
