"""The paper's threshold rule, and the three metrics of a run."""

import numpy as np

from icl.core.arrays import Floats, Ints


def flag_shares(scores: Floats, count: int) -> Floats:
    """Flag the `count` highest scores: each row's share of a flag, of shape (n,).

    Rows tied at the threshold share the remaining flags equally, so the order of rows never matters.
    """
    if count == 0:
        return np.zeros(len(scores))
    threshold = np.partition(scores, -count)[-count]
    above, tied = scores > threshold, scores == threshold
    return above + tied * ((count - above.sum()) / tied.sum())


def f1_at_anomaly_count(y: Ints, scores: Floats) -> float:
    """F1, from 0 to 1, when as many rows are flagged as there are anomalies. It equals the recall."""
    return float(flag_shares(scores, int(y.sum()))[y == 1].mean())


def evaluate(y: Ints, scores: Floats) -> dict[str, float]:
    """F1, AUC and average precision in percent, by name. Empty if y has only one class.

    Parameters
    ----------
    y : (n,) array
        1 for an anomaly, 0 otherwise.
    scores : (n,) array
        Higher is more anomalous. F1 flags as many rows as there are anomalies.
    """
    from sklearn.metrics import average_precision_score, roc_auc_score

    if y.all() or not y.any():
        return {}
    return {
        "f1": 100 * f1_at_anomaly_count(y, scores),
        "auc": 100 * float(roc_auc_score(y, scores)),
        "average_precision": 100 * float(average_precision_score(y, scores)),
    }
