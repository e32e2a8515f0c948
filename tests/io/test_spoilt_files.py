"""Whatever has happened to a file's bytes, the reader returns finite numbers or a clear error."""

import gzip
import os
import traceback
from pathlib import Path
from random import Random

import numpy as np
import pytest

import icl
from icl.core.errors import IclError
from icl.tabular.matrix import read_matrix
from icl.tabular.sample import sample_orders

#: Raise it for a longer search.
SPOILT_FILES = int(os.environ.get("ICL_SPOILT_FILES", 30))
ORDERS = sample_orders(12, faults=False).iloc[:7, [0, 1, 3, 7, 10]]
MESSY = "Title\n\na;b;c\n" + '"1.234,5 €";13/01/24 1:30 PM;(5%)\nn/a;2 Jan 2024;7 kg\n' * 3 + "Total;;\n"
QUOTES = "a,b,c\n" + 2 * '"3\\" Łódź",43:01:00,1\n"x\ny",24:00,2\n"Big" Joe,1:00,3\n'
WRITERS = {
    "plain.csv": lambda path: ORDERS.to_csv(path, index=False),
    "german.csv": lambda path: ORDERS.to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16"
    ),
    "messy.csv": lambda path: path.write_bytes(MESSY.encode("cp1252")),
    "quotes.csv": lambda path: path.write_bytes(QUOTES.encode()),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(MESSY.encode(), mtime=0)),
    "lines.jsonl": lambda path: ORDERS.to_json(path, orient="records", lines=True, date_format="iso"),
    "table.parquet": ORDERS.to_parquet,
    "book.xlsx": ORDERS.to_excel,
    "arrays.npz": lambda path: np.savez(path, X=np.eye(6), y=np.arange(6) < 1),
}
PIECES = [b"", *(piece.encode() for piece in '\0\n\r\t"\\,;:.-/%() 09€'), b"\xff", b"1e999", b"9" * 30]


def spoilt(content, random):
    """A few stretches are replaced by a troublesome piece, a random byte or another part of the file."""
    for _ in range(random.randint(1, 4)):
        at, source = random.randrange(len(content) + 1), random.randrange(len(content) + 1)
        piece = random.choice([random.choice(PIECES), random.randbytes(1), content[source : source + 20]])
        content = content[:at] + piece + content[at + random.choice([0, len(piece), 20]) :]
    return content


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.filterwarnings("ignore")
def test_a_spoilt_file_is_read_or_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    content = path.read_bytes()
    assert read_matrix(path).X.size
    for seed in range(SPOILT_FILES):
        path.write_bytes(spoilt(content, Random(seed)))
        try:
            assert np.isfinite(read_matrix(path).X).all(), seed
        except IclError as error:
            # The reader reports any failure as damage. One that arose in our own code is still a fault.
            if isinstance(cause := error.__cause__, LookupError | TypeError | ArithmeticError | RuntimeError):
                origin = Path(traceback.extract_tb(cause.__traceback__)[-1].filename)
                assert not origin.is_relative_to(Path(icl.__file__).parent), seed
