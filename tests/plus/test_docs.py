"""docs/icl-plus.md: its example does what it says, and its figures are the published study's."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/icl-plus.md").read_text("utf-8")


def test_the_example_finds_and_explains_its_row():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["worst"] == 7 and names["shares"][0, :2].sum() > 0.9


def test_the_table_of_leads_follows_from_the_study():
    study = pd.read_csv(ROOT / "results/published/icl_plus_development.csv").query("group == 'Real'")
    auc = study.groupby(["variant", "contaminated"]).auc.mean()
    rows = re.findall(r"^\| `(.+?)` \|([\d. ]+)\|([\d. ]+)\|$", PAGE, re.MULTILINE)
    assert rows
    for variant, *leads in rows:
        for contaminated, lead in zip((False, True), leads, strict=True):
            if lead.strip():
                expected = auc["icl_plus", contaminated] - auc[variant, contaminated]
                assert float(lead) == pytest.approx(expected, abs=0.05)
