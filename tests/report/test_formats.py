import csv
import html
import io
import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from icl.harness.experiment import load_experiment
from icl.papers.experiments import draw_experiment
from icl.render.formats import to_csv, to_markdown
from icl.render.labels import file_stem
from icl.render.latex import escape_latex, to_latex
from icl.render.plots import indistinct_groups, plot_critical_difference
from icl.render.style import canvas_of, line_style, plain_label, render
from icl.render.terminal import show
from icl.report import Figure, Score, Table

TABLE = Table(
    "t",
    "Title",
    ["Dataset", "A", "B"],
    [["wine", Score(90.04, 6.26, 5, 88.0, 1.5, best=True), Score(paper_mark="N/A")]],
)


def printed(table, width=100):
    console = Console(file=io.StringIO(), width=width)
    show(table, console)
    return console.file.getvalue()


def test_every_format_shows_mean_sd_splits_and_the_papers_value():
    assert "| wine | **90.0±6.3 [88.0]** | – [N/A] |" in to_markdown(TABLE)
    assert r"wine & \textbf{90.0$\pm$6.3 {[}88.0{]}} & --" in to_latex(TABLE)
    assert re.search(r"wine +90.0±6.3 \[88.0\] +– \[N/A\]", printed(TABLE))
    assert all("over 5 splits" in write(TABLE) for write in (to_markdown, to_latex, printed))
    assert to_csv(TABLE).splitlines() == [
        "Dataset,A,A SD,A splits,A paper,A paper SD,B,B paper mark",
        "wine,90.04,6.26,5,88,1.5,,N/A",
    ]


@given(st.text("ab_*`[]()<>|&\\~$#!;:1", min_size=1))
@example("<img src=x>")
@example("[a](b) &amp; &#1;")
def test_markdown_shows_a_name_as_it_is(name):
    page = (
        MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(Table("t", "T", ["A"], [[name]])))
    )
    (shown,) = re.findall("<td[^>]*>(.*)</td>", page)
    assert "<" not in shown
    assert html.unescape(shown) == name


def test_ordinary_text_has_no_escapes():
    texts = ["Shenkar & Wolf [2022], p < 0.05", "-2.6 points of F1", "+5.2 (+1.8, +9.2)", "n_neighbors=1"]
    table = Table("t", "T", ["A"], [[text] for text in texts])
    assert [row[0] for row in csv.reader(to_csv(table).splitlines())][1:] == texts
    assert all(text in to_markdown(table) and text in printed(table) for text in texts)


@pytest.mark.parametrize("text", ["-1+SUM(A1)", "+1 |' /C calc'!A0", "@A1", "-A1"])
def test_a_signed_formula_is_defused(text):
    assert list(csv.reader(to_csv(Table("t", "T", ["A"], [[text]])).splitlines()))[1] == [f"'{text}"]


def test_names_are_not_run_as_formulas_macros_or_escape_codes():
    table = Table("t", "T", ["A", "B"], [["=1+1", "+2.5"], [r"\input{x}_%", "\x1b[2J[red]"]])
    assert list(csv.reader(to_csv(table).splitlines()))[1] == ["'=1+1", "+2.5"]
    assert r"\textbackslash{}input\{x\}\_\%" in to_latex(table)
    assert "\x1b" not in printed(table)
    assert "[red]" in printed(table)


def test_greek_letters_become_macros():
    assert escape_latex("β-VAE λΔχ") == r"$\beta$-VAE $\lambda$$\Delta$$\chi$"


def test_names_give_distinct_files_inside_the_folder():
    stems = [file_stem(name) for name in ("a/b", "a b", "A-b", "../a", "日本", "中国")]
    assert len(set(stems)) == len(stems)
    assert all(re.fullmatch(r"[a-z0-9_.-]+", stem) for stem in stems)


@pytest.mark.parametrize(("width", "panels"), [(100, 1), (60, 2)])
def test_table2_fits_the_terminal_without_losing_a_cell(papers_cells, width, panels):
    table, _ = draw_experiment(load_experiment("table2"), papers_cells)
    text = printed(table, width)
    assert max(map(len, text.splitlines())) <= width
    assert len(re.findall("^wine ", text, re.MULTILINE)) == panels
    assert len(re.findall(r"\d±\d", text)) == sum(score.splits > 0 for row in table.rows for score in row[1:])


def test_figures_have_the_same_bytes_whatever_the_users_settings():
    def draw(canvas):
        ax = canvas.subplots()
        ax.plot([1, 2], label=plain_label(r"_$\nonsense$"))
        assert len(ax.legend().texts) == 1

    figure = Figure("f", "F", draw, (2, 2))
    files = render(figure)
    with matplotlib.rc_context({"lines.linewidth": 9, "axes.facecolor": "red"}):
        assert render(figure) == files
        assert matplotlib.rcParams["lines.linewidth"] == 9
    assert [content[:4] for content in files.values()] == [b"%PDF", b"<?xm", b"\x89PNG"]
    assert b"CreationDate" not in files["pdf"]


def test_series_differ_without_their_colours():
    assert len({(style["linestyle"], style["marker"]) for style in map(line_style, range(30))}) == 30


def test_bars_join_only_the_longest_groups_within_the_critical_difference():
    assert indistinct_groups(np.array([1.0, 1.5, 1.9, 2.6, 5.0]), 1.0) == [(0, 2), (2, 3)]


def test_each_bar_of_the_diagram_has_a_dot_on_the_ranks_of_its_methods():
    means = pd.DataFrame([[3, 2, 1]] * 10, columns=["a", "b", "c"])
    (ax,) = canvas_of(Figure("f", "F", lambda canvas: plot_critical_difference(means, canvas))).axes
    # The critical difference of three methods on ten datasets is 1.05.
    assert [list(line.get_xdata()) for line in ax.lines if line.get_marker() == "o"] == [[1, 2], [2, 3]]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(papers_cells, tmp_path):
    table2, _ = draw_experiment(load_experiment("table2"), papers_cells)
    long = Table("t", "χ² ≤ τ", ["A", "B"], [[r"[*]\bad_&%$#{~^<", Score(1, 2, 3, 4, paper_mark="†")]] * 70)
    (tmp_path / "all.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "\n".join(["", *map(to_latex, (table2, long, TABLE)), r"\end{document}"]),
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large", done.stdout)
