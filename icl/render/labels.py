"""How methods, metrics, settings and numbers are put into words."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import resources

from icl.core.errors import InputError
from icl.core.wording import counted

METRICS = {"f1": "F1", "auc": "AUC", "average_precision": "Average precision"}
# Unicode noncharacters. The first encloses a formula; the second replaces its spaces, so that it never wraps.
MATHS, _MATHS_SPACE = "\ufdd0", "\ufdd1"
# Control characters, lone surrogates, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@cache
def is_shipped(method: str) -> bool:
    """Whether the project has this method, as opposed to a user."""
    return any(
        file.name == f"{method}.yaml" for file in (resources.files("icl.configs") / "method").iterdir()
    )


def printable(text: str) -> str:
    """A user's name without control characters, which would act on a terminal and stop LaTeX."""
    return _CONTROL.sub(" ", text)


def with_maths(label: str) -> str:
    """Mark the parts between dollar signs as mathematics. In any other text a dollar sign is just that."""
    from matplotlib.mathtext import MathTextParser

    for formula in re.findall(r"\$[^$]+\$", label):
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            raise InputError(f"Figures cannot show {formula}. Use only matplotlib's mathtext.") from error
    return re.sub(r"\$([^$]+)\$", lambda part: MATHS + part[1].replace(" ", _MATHS_SPACE) + MATHS, label)


def escaped(text: str, escape: Callable[[str], str] = str) -> str:
    """Printable text in a format's own escapes, with what `with_maths` marked between dollar signs."""
    parts = printable(text).split(MATHS)
    return "".join(
        f"${part.replace(_MATHS_SPACE, ' ')}$" if index % 2 else escape(part)
        for index, part in enumerate(parts)
    )


def split_range(counts: Iterable[int]) -> str:
    """As in 3 splits, or 1 to 20 splits. Cells without a run do not count."""
    present = [count for count in counts if count] or [0]
    return (f"{min(present):,} to " if min(present) < max(present) else "") + counted(max(present), "split")


def assignments(settings: Mapping[str, object]) -> str:
    """Settings as they are typed on the command line."""
    return " ".join(f"{key}={setting_text(settings[key])}" for key in sorted(settings))


def setting_text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def p_text(p: float) -> str:
    return f"{p:.2g}" if p >= 1e-4 else f"{p:.1e}"


def file_stem(text: str) -> str:
    """A user's name as part of a file name. Two different names never give the same."""
    safe = re.sub(r"[^a-z0-9_.]+", "-", text.lower()).strip("-")[:60]
    return safe if safe == text else f"{safe}-{zlib.crc32(text.encode()):08x}"
