"""A run, and the record that is stored of it."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal


def canonical(value: Any) -> str:
    """JSON that is the same for equal values. It tells 1 from 1.0, as some detectors do."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:length]


@dataclass(frozen=True, eq=False)
class Run:
    """One method on one split of one dataset."""

    dataset: str
    method: str
    seed: int
    #: The method's settings that differ from its defaults, such as {"k": 1}.
    settings: dict[str, Any] = field(default_factory=dict)
    #: The protocol's switches that differ from the paper's, such as {"scaling": "zscore"}.
    protocol: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def variant(self) -> str:
        """Empty for a method's defaults under the paper's protocol. Two variants are never averaged."""
        if not self.settings and not self.protocol:
            return ""
        changes = {**self.settings, **{f"protocol.{key}": value for key, value in self.protocol.items()}}
        return ",".join(f"{key}={changes[key]}" for key in sorted(changes))

    @property
    def label(self) -> str:
        """The run as messages name it."""
        variant = f" ({self.variant})" if self.variant else ""
        return f"{self.method}{variant} on {self.dataset}, seed {self.seed}"

    @cached_property
    def key(self) -> tuple[str, str, str, int]:
        """Equal for equal runs, and the order in which runs are listed."""
        changes = canonical([self.settings, self.protocol]) if self.settings or self.protocol else ""
        return self.dataset, self.method, changes, self.seed

    def with_seed(self, seed: int) -> "Run":
        run = Run(self.dataset, self.method, seed, self.settings, self.protocol)
        # Computing the key again for each of an experiment's thousands of runs would be slow.
        vars(run)["key"] = (*self.key[:3], seed)
        return run

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class Record:
    """The outcome of a run. Reports are computed from records alone."""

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
    #: What the method's name stood for: its `target`, all its `settings` and its `revision`.
    definition: dict[str, Any] = field(default_factory=dict)
    #: The configuration of each measure that was taken.
    measures: dict[str, Any] = field(default_factory=dict)

    def renamed(self, method: str) -> "Record":
        """The record as a method of its own, with default settings. `as_stored` undoes this."""
        if (method, {}) == (self.run.method, self.run.settings):
            return self
        provenance = {**self.provenance, "stored_method": [self.run.method, self.run.settings]}
        return replace(self, run=replace(self.run, method=method, settings={}), provenance=provenance)

    def as_stored(self) -> "Record":
        method, settings = self.provenance.get("stored_method", (self.run.method, self.run.settings))
        return replace(self, run=replace(self.run, method=method, settings=settings))

    @property
    def seconds(self) -> float:
        """The time to fit and score. For one thread on a CPU it leaves out any wait for a busy machine."""
        wall = self.fit_seconds + self.score_seconds
        # A user's detector may work in other processes or on a GPU, which processor time does not count.
        is_shipped = str(self.definition.get("target")).startswith("icl.")
        is_one_thread = is_shipped and self.device == "cpu" and self.provenance.get("threads") == 1
        # Processor time is stored to a millisecond, so the quickest runs have none.
        return min(wall, self.provenance.get("processor_seconds") or wall) if is_one_thread else wall
