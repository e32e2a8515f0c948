"""How results show at a prompt and in a notebook."""

from collections.abc import Callable, Sequence
from html import escape

import pandas as pd

from icl.compare.standings import Standings
from icl.compare.tables import leaderboard_table
from icl.core.errors import InputError
from icl.core.wording import counted
from icl.render.cells import cell_text


def summary_text(runs: int, standings: Callable[[], Standings]) -> str:
    heading, table, notes = _summary(runs, standings)
    return "\n".join([heading, *([] if table.empty else [table.to_string(index=False)]), *notes])


def summary_html(runs: int, standings: Callable[[], Standings]) -> str:
    heading, table, notes = _summary(runs, standings)
    grid = "" if table.empty else table.to_html(index=False, border=0)
    small_print = "<br>".join(map(escape, notes))
    # These classes stop a notebook from reading a name with dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>{grid}'
        f"<p><small>{small_print}</small></p></div>"
    )


def _summary(runs: int, standings: Callable[[], Standings]) -> tuple[str, pd.DataFrame, Sequence[str]]:
    """The default leaderboard as text, or why there is none. Showing results must never raise."""
    finished = counted(runs, "finished run")
    try:
        table = leaderboard_table("", standings(), str, f"Results of {finished}")
    except InputError as error:
        return f"Results of {finished}", pd.DataFrame(), [str(error)]
    rows = [list(map(cell_text, row)) for row in table.all_rows]
    return table.title, pd.DataFrame(rows, columns=list(table.columns)), table.notes
