"""The encoding of a text file that has no byte-order mark."""

import re
from itertools import islice
from typing import IO

from icl.core.errors import InputError
from icl.io.cells import shown

#: What spreadsheets and databases export. Among all that chardet knows, a short text fits too many.
_ENCODINGS = [f"cp{page}" for page in (*range(1250, 1258), 866, 874, 932, 949, 950)]
_ENCODINGS += ["gb18030", "euc_jp", "koi8-r", "iso8859-2"]
#: Factors on chardet's confidence. cp1252 is the commonest, Windows is commoner than ISO, and the Chinese and
#: Korean code pages make a character of almost any two bytes.
_PRIORS = {"cp1252": 2.0, "iso8859-2": 0.75, "gb18030": 0.7, "big5hkscs": 0.7, "cp949": 0.7}
#: Added to that of cp1252, which is therefore read when the text says little, as £12 does.
_WESTERN_FLOOR = 0.006
#: How many times as likely the best reading must be as the next. The two-byte code pages make real
#: characters of each other's bytes, so a few phrases tell them apart less well.
_CLEAR_LEAD, _CLEAR_TWO_BYTE_LEAD, _FEW_PHRASES = 1.3, 3.0, 10
_PHRASE = re.compile(rb"[ \x40-\xff]+")
_ACCENT_IN_WORD = re.compile(rb"[\x40-\xff][\x80-\xff]|[\x80-\xff][\x40-\xff]")


def find_encoding(stream: IO[bytes], name: str, notes: list[str]) -> str:
    """UTF-8, or else chardet's best reading. If two are about as likely, the user has to choose."""
    blocks = iter(lambda: stream.read(1 << 16) + stream.readline(1 << 16), b"")
    sample = b"".join(islice((block for block in blocks if not block.isascii()), 4))
    text = sample.decode(errors="replace")
    # A few bad bytes among many good characters are damage, which the reader reports.
    if len(sample) - len(text) >= 10 * text.count("\ufffd"):
        return "utf-8"
    import chardet

    # English headers and columns would outvote the cells whose reading is in doubt.
    phrases = [phrase for phrase in _PHRASE.findall(sample) if _ACCENT_IN_WORD.search(phrase)]
    guesses = chardet.detect_all(
        b"\n".join([b"", *phrases, b""]), True, include_encodings=_ENCODINGS, compat_names=False
    )
    confidence = {"cp1252": _WESTERN_FLOOR * _PRIORS["cp1252"]}
    for guess in guesses:
        if encoding := guess["encoding"]:
            # Turkish and Baltic letters are Icelandic ones in cp1252, and Icelandic is no commoner.
            prior = 1.0 if guess["language"] == "is" else _PRIORS.get(encoding, 1.0)
            confidence[encoding] = prior * (guess["confidence"] + _WESTERN_FLOOR * (encoding == "cp1252"))
    # chardet names Big5's extension for Hong Kong, which lacks characters that Windows writes.
    confidence["cp950"] = confidence.pop("big5hkscs", 0.0)
    readings: dict[str, str] = {}
    for encoding in sorted(confidence, key=lambda encoding: -confidence[encoding]):
        readings.setdefault(sample.decode(encoding, errors="replace"), encoding)
    best = next(iter(readings.values()))
    two_byte = {e for text, e in readings.items() if len(text) < len(sample)}
    alike = two_byte if best in two_byte and len(set(phrases)) < _FEW_PHRASES else set()
    leads = {e: _CLEAR_TWO_BYTE_LEAD if e in alike else _CLEAR_LEAD for e in readings.values()}
    rivals = [e for e, lead in leads.items() if lead * confidence[e] >= confidence[best]]
    words = [word for word in re.findall(rb"[0-9\x40-\xff]+", sample) if not word.isascii()]
    word = max(dict.fromkeys(words), key=lambda word: len({word.decode(e, "replace") for e in rivals}))
    examples = {encoding: shown(word.decode(encoding, "replace")) for encoding in rivals}
    if len(rivals) > 1:
        choices = ", or ".join(f"--encoding {e} to read {example!r}" for e, example in examples.items())
        raise InputError(f"{name} is not UTF-8, and its encoding is ambiguous. Add {choices}.")
    notes.append(f"It is not UTF-8, so it was read as {best}, as in {examples[best]!r} (--encoding).")
    return best
