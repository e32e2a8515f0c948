"""docs/icl-plus.md: its example does what it says, and its figures are the published study's."""

import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/icl-plus.md").read_text("utf-8")


def test_the_example_finds_and_explains_its_row():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["worst"] == 7 and names["shares"][0, :2].sum() > 0.9


def test_the_quoted_leads_follow_from_the_study():
    study = pd.read_csv(ROOT / "results/published/icl_plus_development.csv").query("group == 'Real'")
    auc = study.pivot(index=["contaminated", "dataset"], columns="variant", values="auc")
    clean, mixed = (auc.rsub(auc["icl_plus"], axis=0).loc[flag] for flag in (False, True))
    assert f"by {clean['knn_scaled'].mean():.1f} points with clean" in PAGE
    assert f"ahead on {(clean['knn_scaled'] > 0).sum()} of the {len(clean)}" in PAGE
    assert (
        f"by {mixed['knn_scaled'].mean():.1f} and isolation forest by {mixed['iforest'].mean():.1f}" in PAGE
    )
    assert f"Worth {mixed['without both crowds'].mean():.1f} points" in PAGE
    assert f"| {mixed['without trimming to the core'].mean():.1f} on the real sets" in PAGE
