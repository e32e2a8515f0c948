"""docs/baselines.md: its examples run, and it covers every baseline."""

import re
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from icl.core.methods import method_config, method_names

PAGE = (Path(__file__).parents[2] / "docs" / "baselines.md").read_text("utf-8")
DEEP_PAGE = (Path(__file__).parents[2] / "docs" / "deep-baselines.md").read_text("utf-8")


def test_each_example_finds_wines_anomalies():
    examples, names = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), {}
    assert examples
    for example in examples:
        exec(example, names)
        assert roc_auc_score(names["data"].y, names.pop("scores")) > 0.75


def test_every_baseline_is_listed():
    baselines = [name for name in method_names() if ".baselines." in method_config(name)["_target_"]]
    assert [name for name in baselines if f"`{name}`" not in PAGE + DEEP_PAGE] == []


def test_every_network_is_in_the_published_check_and_the_manual_quotes_it():
    check = pd.read_csv(Path(__file__).parents[2] / "results/published/deep_baselines.csv")
    means = check.query("source == 'untrained'").groupby("method")[["ours", "other"]].mean()
    networks = {name for name in method_names() if {"epochs", "steps", "max_epochs"} & {*method_config(name)}}
    assert set(means.index) == networks
    for name, (trained, untrained) in means.iterrows():
        assert f"| `{name}` | {trained:.1f} | {untrained:.1f} |" in DEEP_PAGE
