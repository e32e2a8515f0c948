"""Which method finds which of ADBench's four types of anomaly."""

import pandas as pd


def draw(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean AUC by method and type."""
    means = runs.groupby(["method", "variant", "dataset"]).auc.mean()
    return means.groupby(["method", "variant"]).mean().unstack()
