"""The options for reading a table, for whatever cannot be detected from its content."""

from dataclasses import dataclass

from icl.core.errors import InputError, unknown_name

Names = tuple[str, ...]


@dataclass(frozen=True)
class TableOptions:
    """Each field is the flag of the same name. Whatever is left unset is worked out from the table."""

    #: A workbook's sheet, by name or by number from 1; or the variable of a .mat or .npz file.
    sheet: str | int | None = None
    sep: str | None = None
    encoding: str | None = None
    #: The line that holds the column names, from 1; 0 when there is none.
    header_row: int | None = None
    #: "point" or "comma".
    decimal: str | None = None
    #: "dmy" or "mdy".
    dates: str | None = None
    #: Further spellings of a blank, such as "-999".
    missing: Names = ()
    #: The column of known anomalies, which no detector sees, and its values that mark an anomaly.
    label: str | None = None
    anomaly: Names = ()
    #: The column by which the user knows a row.
    id: str | None = None
    #: Columns to set aside, and columns to read as a given kind.
    ignore: Names = ()
    number: Names = ()
    category: Names = ()
    date: Names = ()

    def __post_init__(self) -> None:
        for field in ("missing", "anomaly", "ignore", "number", "category", "date"):
            value = getattr(self, field)
            values = [value] if isinstance(value, str | int | float) else value
            object.__setattr__(self, field, tuple(str(item) for item in values))
        for field in ("label", "id"):
            if getattr(self, field) is not None:
                object.__setattr__(self, field, str(getattr(self, field)))
        object.__setattr__(
            self, "decimal", {".": "point", ",": "comma"}.get(self.decimal or "", self.decimal)
        )
        if self.decimal not in (None, "point", "comma"):
            raise unknown_name("decimal mark", self.decimal, ["point", "comma"])
        if self.dates not in (None, "dmy", "mdy"):
            raise unknown_name("order of dates", self.dates, ["dmy", "mdy"])
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.sep or "", self.sep)
        object.__setattr__(self, "sep", separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f"--sep {self.sep!r} is not a separator. Give one character, or tab or space.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError(f"--header-row {self.header_row} is not a line. Lines count from 1.")
