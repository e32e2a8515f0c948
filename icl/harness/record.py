"""What one run is, and what is kept of it."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Run:
    """One method on one split of one dataset."""

    dataset: str
    method: str
    seed: int
    #: The method's settings that differ from its defaults, such as {"k": 1}.
    settings: dict[str, Any] = field(default_factory=dict)
    #: The protocol's switches that differ from the paper's, such as {"scaling": "zscore"}.
    protocol: dict[str, Any] = field(default_factory=dict)

    @property
    def variant(self) -> str:
        """Empty for a method's defaults under the paper's protocol; runs of two variants are never averaged."""
        changes = {**self.settings, **{f"protocol.{key}": value for key, value in self.protocol.items()}}
        return ",".join(f"{key}={changes[key]}" for key in sorted(changes))


@dataclass(frozen=True)
class Record:
    """The outcome of a run. Reports see nothing else."""

    run: Run
    status: Literal["finished", "failed"]
    #: f1, auc and average_precision in percent, and whatever the run's measures add, such as em and mv.
    metrics: dict[str, float]
    fit_seconds: float
    score_seconds: float
    device: str
    #: The dataset as used: rows, features, anomalies, training_rows, test_rows, copied_share, checksum.
    data: dict[str, Any]
    #: The detector's own `diagnostics()`.
    diagnostics: dict[str, Any]
    #: Small JSON summaries for the figures, by the name of the measure that made them.
    details: dict[str, Any]
    #: commit, machine, versions and the like.
    provenance: dict[str, Any]
    error: str | None = None
