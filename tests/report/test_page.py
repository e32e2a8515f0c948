"""report.html in a real browser. The tests skip where there is none."""

import html
import json
import re

import pytest

from icl.harness.experiment import protocol_changes
from icl.papers import printed
from icl.report import Results
from icl.report.build import PAGE, Report

ODD_NAME = "<img src=x>$_{&"
# The page runs in a frame, which keeps its own security policy and may be narrower than any window.
PROBE = """<script>onload = async () => {
  const view = frames[0], page = view.document, all = selector => [...page.querySelectorAll(selector)];
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const board = () => all(".board:not([hidden])")[0];
  const shown = () => [...board().querySelectorAll("tbody tr")].filter(row => row.offsetHeight);
  const names = () => shown().map(row => row.cells[0].textContent.trim());
  const choose = (index, value) => {
    Object.assign(all("select")[index], {value}).dispatchEvent(new view.Event("change"));
  };
  const sort = column => all(".board:not([hidden]) th button").find(b => b.textContent == column).click();
  const seen = {
    bottoms: ["#answer", "#chart img", ".board:not([hidden]) table"].map(selector => box(selector).bottom),
    chart: box("#chart img").width,
    overflow: page.documentElement.scrollWidth - view.innerWidth,
    requests: view.performance.getEntriesByType("resource").length,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    dead: [...page.links].filter(link => !page.getElementById(link.hash.slice(1))).length,
    head: names(),
  };
  page.querySelector("#all-rows").click();
  choose(1, "F1");
  sort("F1");
  seen.best = names();
  sort("F1");
  seen.worst = names();
  choose(0, "The ICL paper's datasets, unsupervised");
  seen.unsupervised = names();
  const evidence = page.querySelector("#output-agreement-methods");
  seen.folded = [!evidence.checkVisibility()];
  view.location.hash = evidence.id;
  view.dispatchEvent(new view.Event("hashchange"));
  seen.folded.push(!evidence.checkVisibility());
  for (const details of all("details")) details.open = true;
  seen.unfoldedOverflow = page.documentElement.scrollWidth - view.innerWidth;
  document.body.textContent = JSON.stringify(seen);
}</script>"""


@pytest.fixture(scope="module")
def page(papers_cells, runs):
    records = [record for record in papers_cells if not record.run.method.startswith("drocc")]
    records += [record for name in printed.DATASETS for record in runs(name, ODD_NAME, [9])]
    for method, f1 in (("knn", 10), ("lof", 20)):
        records += runs("wine", method, [f1], protocol=protocol_changes("unsupervised"))
    report = Report(Results(records))
    report.add_experiments(["agreement", "table3"])
    return report.files([], report.verdicts(), "Title")[PAGE].decode()


@pytest.mark.parametrize(("width", "height", "on_first_screen"), [(1366, 660, 3), (375, 660, 1)])
def test_the_page_on_a_laptop_and_a_phone(page, chromium, width, height, on_first_screen):
    frame = f'<iframe width="{width}" height="{height}" srcdoc="{html.escape(page)}"></iframe>'
    dom = chromium(f'<!doctype html><meta charset="utf-8">{frame}{PROBE}')
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    assert max(seen["bottoms"][:on_first_screen]) < height and seen["chart"] > 320
    assert max(seen["overflow"], seen["unfoldedOverflow"]) <= 0
    assert seen["requests"] == seen["broken"] == seen["dead"] == 0
    assert len(seen["head"]) == 7 and "ICL" in seen["head"]
    # By the paper's mean F1. GOAD (KDDRev) has gaps, so it has no mean and stays last in both orders.
    assert seen["best"][:3] == ["ICL", "KNN", "IForest"] and seen["worst"][:2] == [ODD_NAME, "RRCF"]
    assert seen["best"][-1] == seen["worst"][-1] == "GOAD (KDDRev)"
    assert seen["unsupervised"] == ["LOF", "KNN"]
    assert seen["folded"] == [True, False]
