"""The HTML report: what it may hold, and how a real browser shows it."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import icl
from icl.tabular.sample import sample_orders

HOSTILE = "</summary><img src=x onerror=alert(1)>"
# Appended to the page, whose own policy forbids scripts: leaves what a reader would see in the document.
VISIT = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
document.body.style.width = "360px";
for (const row of all("details")) row.open = true;
const seen = {
  findings: all("article h2").map((heading) => heading.textContent),
  charts: all("svg").map((svg) => ["rect", "circle.odd"].map((part) => svg.querySelectorAll(part).length)),
  targets: all("article a").map((link) => document.getElementById(link.hash.slice(1)).textContent),
  blamed: all(".blamed dt").map((name) => name.textContent),
  overflow: document.body.scrollWidth - document.body.clientWidth,
  images: all("img").length,
};
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    frame = sample_orders().rename(columns={"total": "<b>total</b>"})
    frame.loc[301, "order_id"] = HOSTILE
    frame.loc[5, "product"] = HOSTILE
    path = tmp_path_factory.mktemp("page") / "report.html"
    icl.score_table(frame, report=path)
    return path.read_text("utf-8")


def test_the_page_is_self_contained(page):
    assert not re.search(r"<(img|link|iframe|script)|url\(|@import|\bnan\b", page)
    assert "default-src 'none'" in page


def test_the_page_leads_with_findings_fits_a_phone_and_keeps_text_as_text(page, chromium):
    dom = chromium(re.sub("<meta http-equiv.*", "", page) + VISIT)
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))

    assert (seen["images"], seen["overflow"]) == (0, 0)
    assert seen["findings"][1].startswith("2. <b>total</b> is about 10 times too large in 1 row")
    assert len(seen["charts"]) >= 4 and all(boxes and marks for boxes, marks in seen["charts"])
    assert HOSTILE in seen["targets"][1]
    assert seen["blamed"][:3] == ["unit_price", "order_id", "<b>total</b>"]


@pytest.mark.parametrize("method", ["cells", "knn_scaled"])
@pytest.mark.parametrize("ignored_in_training", [True, False])
def test_the_page_holds_no_training_row_and_no_ignored_column(tmp_path, method, ignored_in_training):
    rng = np.random.default_rng(0)
    private = pd.DataFrame({"pay": rng.normal(50, 5, 90).round(2) + 0.001234, "remark": "none"})
    private = private.assign(team=rng.choice(["red", "blue"], 90)).astype({"pay": object})
    private.loc[0, "pay"] = "classified"
    fresh = pd.DataFrame(
        {"pay": [500, *rng.normal(50, 5, 39).round(2)], "remark": "confidential", "team": "red"}
    )
    fresh["code"] = [f"name{i}x" for i in range(40)]
    against = {"train": private, "method": method}
    if not ignored_in_training:
        against = {"model": icl.fit_table(private, method=method)}
    result = icl.score_table(fresh, **against, ignore=["remark"], report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "pay = 500" in page
    assert not re.search("1234|classified|confidential|remark", page)
    assert {int(i) for i in re.findall(r"name(\d+)x", page)} == set(result.index[result.anomaly_rank <= 10])


def test_long_names_stay_whole_and_every_example_names_its_product_and_has_a_link(tmp_path):
    rng = np.random.default_rng(0)
    question = "On a scale from 0 to 100, how satisfied were you with the delivery?"
    kinds = rng.integers(0, 6, 1500)
    table = pd.DataFrame({"product": [f"Hanging lantern, size {k}" for k in kinds]})
    table = table.assign(
        price=rng.normal(20, 2, 1500).round(2), **{question: rng.normal(30 + 8 * kinds, 1).round(1)}
    )
    table.loc[:249, "price"] *= 100
    table.loc[700, question] += 15
    icl.score_table(table, report=tmp_path / "page.html")
    articles = re.findall("<article.*?</article>", (tmp_path / "page.html").read_text("utf-8"), re.DOTALL)
    article = next(text for text in articles if f". {question} is too high" in text)
    assert re.search(rf'<a href="#\d+">Row 701</a>.*product = {table["product"][700]}', article, re.DOTALL)
    assert f">{table['product'][700]}</text>" in article
