"""The HTML report, as a real browser shows it."""

import html
import json
import re

import pytest

import icl
from icl.tabular.sample import sample_orders

HOSTILE = "</script><img src=x onerror=document.title='run'>"
# Appended to the page: uses it as a reader would, and leaves what it saw in the document.
VISIT = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (n) => all(`#rows td:nth-child(${n})`).map((cell) => Number(cell.textContent));
const seen = { bars: all("#distribution rect").length, ranks: column(1), details: [] };
for (const line of all("#rows tbody tr")) {
  line.click();
  seen.details.push({
    text: document.getElementById("detail").textContent,
    normal: all("#detail svg .normal").length,
    marks: all("#detail svg circle.odd").length,
    broken: /NaN|Infinity|undefined/.test(document.getElementById("detail").innerHTML),
  });
}
for (const order of ["up", "down"]) {
  document.querySelector("[data-key=row]").click();
  seen[order] = column(2);
}
Object.assign(seen, { title: document.title, images: all("img").length, errors: window.errors });
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
</script>"""
LISTEN = "<head><script>window.errors = []; onerror = (message) => errors.push(message);</script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    frame = sample_orders().rename(columns={"total": "<b>total</b>"})
    frame.loc[301, "order_id"] = HOSTILE
    frame.loc[5, "product"] = HOSTILE
    path = tmp_path_factory.mktemp("page") / "report.html"
    icl.score_table(frame, report=path, top=12)
    return path


def test_the_page_is_self_contained(page):
    text = page.read_text("utf-8")
    assert not re.search(r"<(img|link|iframe)|<script[^>]*src=|url\(|@import", text)
    assert "default-src 'none'" in text


def test_the_page_draws_sorts_and_keeps_text_as_text(page, chromium):
    dom = chromium(page.read_text("utf-8").replace("<head>", LISTEN) + VISIT)
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))

    assert (seen["errors"], seen["images"], seen["title"]) == ([], 0, "Odd rows in The DataFrame")
    assert seen["bars"] > 10
    assert seen["ranks"] == list(range(1, 13))
    assert seen["up"] == sorted(seen["up"]) == seen["down"][::-1]
    assert all(row["normal"] and row["marks"] and not row["broken"] for row in seen["details"])
    assert any(HOSTILE in row["text"] and "<b>total</b> = 470" in row["text"] for row in seen["details"])
