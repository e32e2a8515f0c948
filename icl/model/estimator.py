"""`icl.ICL`: the paper's method as a detector."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from icl.core.arrays import Array, Floats
from icl.core.checkpoint import Checkpoint
from icl.core.detector import Detector
from icl.core.errors import InputError, unknown_name
from icl.core.explain import as_shares, named_like
from icl.model.architecture import initial_weights
from icl.model.engines import choose_backend
from icl.model.gpu.training import train_stacked
from icl.model.input_range import InputRange
from icl.model.repeats import draw_repeat
from icl.model.scoring import window_loss_blocks
from icl.model.settings import resolve_settings
from icl.model.training import train_separately


class ICL(Detector):
    """Internal Contrastive Learning (Shenkar & Wolf, 2022).

    Two networks learn to match each window of k consecutive columns with the rest of its row. A row's score
    is the loss of that matching, summed over its windows and averaged over repeats with permuted columns.
    As in the paper, the columns are not scaled.

    Parameters
    ----------
    k : int or None
        Columns in a window. None is the paper's rule: 2 below 40 columns, 10 up to 160, then d - 150.
    u, tau : int, float
        Width of the embeddings, and temperature of the loss.
    repeats : int, "faster" or None
        None is the paper's 1 + floor(100 / (ln n + d)); "faster" caps that at 2.
    batch_size : int
        Rows in a training step.
    max_epochs : int
        The most epochs that a repeat may take. 0 leaves the networks untrained, as a control.
    device : "auto", "cpu", "cuda" or "cuda:N"
        "auto" takes a GPU if PyTorch can compute on one.
    precision : "auto", "float32" or "bfloat16"
        Of the hidden layers' matrix products. "auto" trains in bfloat16 where that is faster, and scores
        in float32.
    random_state : int or None
        Decides the initial weights, the permutations and the batches.
    stop_loss : float or None
        A repeat stops after the first epoch with a lower mean loss. None is 1e-3 below 40 columns, else 1e-2.
    permute : "after_first", "all" or "none"
        Which repeats permute the columns. The paper has "after_first"; its code has "all" if r > 1.
    first_activation : "tanh" or "leaky_relu"
    normalisation : "both", "first", "second", "reversed" or "none"
    hidden_layers : 1, 2 or 3
    negatives : "windows" or "rows"
        These four select the ablations of Tables 4 and 8 and Appendix F.
    engine : "auto", "plain" or "stacked"
        "plain" is the reference in ordinary PyTorch; "stacked" is what "auto" takes on a GPU.
    n_jobs : int or None
        Threads of the CPU engine. None takes `torch.get_num_threads()`.
    contamination : float
        The share of training rows that `predict` flags. It changes no score.

    Attributes
    ----------
    permutations_ : array of shape (r, d)
        Window j of repeat i holds the columns `permutations_[i, j : j + k_]`.
    loss_curves_ : list of r arrays
        The mean batch loss of each epoch.
    """

    resumable = True

    def __init__(
        self,
        k: int | None = None,
        u: int = 200,
        tau: float = 0.01,
        repeats: int | str | None = None,
        batch_size: int = 3000,
        max_epochs: int = 2000,
        device: str = "auto",
        precision: str = "auto",
        random_state: int | None = 0,
        stop_loss: float | None = None,
        permute: str = "after_first",
        first_activation: str = "tanh",
        normalisation: str = "both",
        hidden_layers: int = 2,
        negatives: str = "windows",
        engine: str = "auto",
        n_jobs: int | None = None,
        contamination: float = 0.1,
    ) -> None:
        self.k = k
        self.u = u
        self.tau = tau
        self.repeats = repeats
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.stop_loss = stop_loss
        self.permute = permute
        self.first_activation = first_activation
        self.normalisation = normalisation
        self.hidden_layers = hidden_layers
        self.negatives = negatives
        self.engine = engine
        self.n_jobs = n_jobs
        self.contamination = contamination

    @property
    def k_(self) -> int:
        """The width of the windows in use."""
        return self.architecture_.k

    def window_losses(self, X: Any) -> Floats:
        """The loss (Equation 1) of every row, repeat and window: float32 of shape (n, r, m).

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
        """
        rows = self._rows_to_score(X)
        losses = np.empty((len(rows), len(self.weights_), self.architecture_.m), np.float32)
        for block, repeat, values in self._loss_blocks(rows):
            losses[block, repeat] = values
        return losses

    def score_with_details(self, X: Any) -> tuple[Floats, dict[str, Floats]]:
        losses = self.window_losses(X)
        repeat_scores = losses.sum(axis=2, dtype=np.float64)
        details = {"repeat_scores": repeat_scores, "window_losses": losses}
        return self._checked(repeat_scores.mean(axis=1)), details

    def explain(self, X: Any, method: str = "counterfactual") -> Any:
        """Each column's share of each row's score: (n, d), in X's column order.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
        method : "counterfactual" or "windows"
            "windows" is the paper's aggregation, the mean loss of the windows that hold a column. It names
            a wrong cell far less often, because that cell also spoils the complement of every other window.
        """
        if method == "counterfactual":
            return super().explain(X)
        if method != "windows":
            raise unknown_name("method of explanation", method, ["counterfactual", "windows"])
        losses = self.window_losses(X)
        holds = np.zeros((self.architecture_.m, self.architecture_.d))
        np.put_along_axis(holds, self.architecture_.window_columns()[0].numpy(), 1.0, axis=1)
        blame = np.zeros((len(losses), self.architecture_.d))
        for repeat, permutation in enumerate(self.permutations_):
            blame[:, permutation] += losses[:, repeat] @ (holds / holds.sum(axis=0))
        return named_like(X, as_shares(blame))

    def diagnostics(self) -> dict[str, Any]:
        """The device, engine and precision of the last fit, and each repeat's epochs and final loss."""
        final_losses = [float(curve[-1]) for curve in self.loss_curves_ if len(curve)]
        return {
            **self.trained_with_,
            "k": self.k_,
            "repeats": len(self.weights_),
            "epochs": [len(curve) for curve in self.loss_curves_],
            "final_losses": [float(f"{loss:.3g}") for loss in final_losses],
            "reached_epoch_cap": max(final_losses, default=np.inf) >= self.plan_.stop_loss,
        }

    def _fit(self, X: Floats) -> None:
        architecture, plan, count = resolve_settings(self.get_params(), *X.shape)
        backend = choose_backend(architecture, self.engine, self.device, self.precision, self.n_jobs)
        seed = int(
            np.random.default_rng().integers(2**63) if self.random_state is None else self.random_state
        )
        input_range = InputRange.fit(X, getattr(self, "feature_names_in_", None))
        inputs, _ = input_range.apply(X)
        repeats = [draw_repeat(architecture, inputs, seed, index, self.permute) for index in range(count)]
        rows = torch.from_numpy(inputs)
        trained_with = {
            "device": backend.device.type,
            "engine": backend.engine,
            "precision": backend.precision,
        }
        checkpoint = Checkpoint(
            rows.numpy(), self.revision, architecture, plan, count, seed, self.permute, trained_with
        )
        if backend.engine == "stacked":
            trained, fallback = train_stacked(architecture, rows, repeats, plan, backend, checkpoint)
            trained_with |= fallback
        else:
            trained = train_separately(architecture, rows, repeats, plan, backend, checkpoint)
        checkpoint.clear()
        self.architecture_, self.plan_, self.trained_with_ = architecture, plan, trained_with
        self.input_range_ = input_range
        self.permutations_ = np.stack([repeat.permutation for repeat in repeats])
        self.weights_ = [result.weights for result in trained]
        self.loss_curves_ = [np.array(result.losses) for result in trained]

    def _score(self, X: Floats) -> Floats:
        repeat_scores = np.empty((len(X), len(self.weights_)))
        for block, repeat, values in self._loss_blocks(X):
            repeat_scores[block, repeat] = values.sum(axis=1, dtype=np.float64)
        return repeat_scores.mean(axis=1)

    def _loss_blocks(self, X: Floats) -> Iterator[tuple[slice, int, Floats]]:
        # A saved model must give the same scores on every processor.
        precision = "float32" if self.precision == "auto" else self.precision
        backend = choose_backend(self.architecture_, self.engine, self.device, precision, self.n_jobs)
        return window_loss_blocks(
            self.architecture_, self.weights_, self.permutations_, self.input_range_, X, backend
        )

    def _get_state(self) -> dict[str, Array]:
        state: dict[str, Array] = {"permutations": self.permutations_, **vars(self.input_range_)}
        for i, weights in enumerate(self.weights_):
            state |= {f"{i}/{name}": w.contiguous().numpy() for name, w in weights.items()}
            state[f"{i}/losses"] = self.loss_curves_[i]
        return state

    def _set_state(self, state: dict[str, Array]) -> None:
        d = self.n_features_in_
        # The number of rows decides only the number of repeats, which the state holds.
        self.architecture_, self.plan_, _ = resolve_settings(self.get_params(), 1, d)
        self.permutations_, self.trained_with_ = state["permutations"], {}
        # Files without these arrays are of networks trained on uncentred columns.
        self.input_range_ = InputRange(
            state.get("offsets", np.zeros(d)),
            state.get("limits", InputRange.limits_for(np.abs(self.reference_rows_).max(axis=0))),
        )
        shapes = {
            name: w.shape for name, w in initial_weights(self.architecture_, np.random.default_rng(0)).items()
        }
        if self.negatives == "rows":
            shapes["other_rows"] = torch.Size((self.architecture_.m - 1, d))
        repeats = range(len(self.permutations_))
        wrong = any(state[f"{i}/{name}"].shape != shape for i in repeats for name, shape in shapes.items())
        if wrong or not self.input_range_.offsets.shape == self.input_range_.limits.shape == (d,):
            raise InputError("The saved weights do not fit the saved settings. Fit and save the model again.")
        self.weights_ = [{name: torch.tensor(state[f"{i}/{name}"]) for name in shapes} for i in repeats]
        self.loss_curves_ = [state[f"{i}/losses"] for i in repeats]
