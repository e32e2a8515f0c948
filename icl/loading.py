"""`icl.load`: open a saved detector or a saved table model."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from icl.core.detector import Detector
from icl.core.model_file import as_corrupt_model_error, read_model_file
from icl.core.persistence import unpack_detector


def load(path: str | PathLike[str], classes: Iterable[type[Detector]] = ()) -> Any:
    """Read a file written by `detector.save` or by `icl fit`.

    Parameters
    ----------
    path : str or Path
        The saved model.
    classes : iterable of classes
        Your own `Detector` subclasses that the file may name. Shipped methods need no mention.

    Returns
    -------
    Detector or TableModel
        Fitted, and giving the scores that it gave when saved. A `TableModel` goes to `icl.score_table`.
    """
    file = read_model_file(path)
    with as_corrupt_model_error(path):
        if "table" not in file.manifest:
            return unpack_detector(file, classes)
        # Imported here, so that loading a bare detector does not wait for pandas and pyarrow.
        from icl.tabular.model import TableModel

        return TableModel.unpack(file, classes)
