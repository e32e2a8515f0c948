"""Check an engine against the plain version before it trains: every tensor, over four steps.

On a GPU the first two steps run eagerly and the last two replay a graph. Each step is compared from the
engine's own weights before it, so that rounding errors do not accumulate.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from icl.core import nvidia
from icl.core.devices import Precision
from icl.model import plain
from icl.model.architecture import (
    ADAM_BETAS,
    ADAM_EPS,
    LEAKY_SLOPE,
    LEARNING_RATE,
    NORM_EPS,
    NORM_MOMENTUM,
    Architecture,
    Side,
    Weights,
    is_parameter,
)
from icl.model.gpu.stacks import StackEngine
from icl.model.repeats import Repeat, draw_repeat

_STEPS, _MEMBERS = 4, 2
_MOST_ROWS, _MOST_WINDOWS = 250, 2**13
#: The largest relative errors that pass for rounding.
TOLERANCES = {
    "float32": {"loss": 1e-3, "statistic": 1e-3, "gradient": 0.03, "update": 0.01},
    "bfloat16": {"loss": 5e-3, "statistic": 5e-3, "gradient": 0.08, "update": 0.01},
}
# Small gradients are dominated by rounding, so an error is divided by at least this share of the largest
# gradient's norm. The smallest real gradient is about 0.002 of that, so a missing one still fails the check.
_GRADIENT_FLOOR = 5e-3


def check_engine(engine: StackEngine, architecture: Architecture, device: torch.device) -> str | None:
    """How the engine fails on this architecture, or None. The kernels do not depend on the data."""
    n = int(np.clip(_MOST_WINDOWS // architecture.m, 16, _MOST_ROWS))
    rows = np.random.default_rng(0).normal(size=(n, architecture.d))
    try:
        return find_fault(engine, architecture, torch.tensor(rows, dtype=torch.float32, device=device))
    except Exception as error:  # Compilers and drivers raise many types, and each means the same here.
        if isinstance(error, torch.OutOfMemoryError) or nvidia.is_out_of_memory(str(error)):
            raise
        return f"failed on this device ({type(error).__name__}: {error})"


def find_fault(engine: StackEngine, architecture: Architecture, rows: Tensor) -> str | None:
    """The first result on `rows`, (n, d), that is beyond its tolerance, or None."""
    for step, kind, name, error in list(step_errors(engine, architecture, rows)):
        # Written so that NaN fails.
        if not error <= TOLERANCES[engine.precision][kind]:
            return f"differs from the plain version in step {step}, by {error:.1%} in the {kind} of {name}"
    return None


def step_errors(
    engine: StackEngine, architecture: Architecture, rows: Tensor
) -> Iterator[tuple[int, str, str, float]]:
    """Yield the step, the kind of result, the tensor's name and its relative error."""
    n, generator = len(rows), np.random.default_rng(0)
    repeats = [_perturbed_repeat(architecture, rows, index) for index in range(_MEMBERS)]
    optimisers = [_Adam() for _ in repeats]
    weights = [repeat.weights for repeat in repeats]
    with engine.open(architecture, rows, repeats, n) as stack:
        for step in range(1, _STEPS + 1):
            # Each batch is new, so that a replay with stale inputs shows, and holds repeated rows.
            order = torch.from_numpy(generator.integers(n, size=(_MEMBERS, n))).to(rows.device)
            active = [step < _STEPS, True]
            losses = stack.run_epoch(order, torch.tensor(active, device=rows.device)).cpu()
            before, weights, gradients = weights, stack.weights(), stack.last_gradients()

            # The float64 reference is slow, so each step checks one member's gradients.
            turn = (step + 1) % _MEMBERS
            batch = rows[order[turn]][:, torch.from_numpy(repeats[turn].permutation)]
            loss, expected, statistics = _reference_step(architecture, before[turn], batch, engine.precision)
            yield step, "loss", "the batch", _error(losses[turn], loss, 1e-2)
            floor = _GRADIENT_FLOOR * max(float(g.norm()) for g in expected.values())
            for name, gradient in expected.items():
                yield step, "gradient", name, _error(gradients[turn][name], gradient, max(floor, 1e-6))
            for name, statistic in statistics.items():
                yield step, "statistic", name, _error(weights[turn][name], statistic, 1e-2)

            for i, optimiser in enumerate(optimisers):
                updates = optimiser.updates(gradients[i])
                for name, w in weights[i].items():
                    if name in updates or not active[i]:
                        update = updates[name] if active[i] else torch.zeros(())
                        yield step, "update", name, _error(w - before[i][name], update, LEARNING_RATE)


def _error(found: Tensor, expected: Tensor, floor: float) -> float:
    return float((found.double() - expected).norm() / expected.norm().clamp(min=floor))


def _perturbed_repeat(architecture: Architecture, rows: Tensor, index: int) -> Repeat:
    """Perturb the norms' gains and shifts: at 1 and 0, a kernel that ignored them would pass."""
    repeat = draw_repeat(architecture, rows.cpu().numpy(), 0, index, "all")
    generator = torch.Generator().manual_seed(index)
    for name, w in repeat.weights.items():
        if ".norm" in name and is_parameter(name):
            w += 0.4 * torch.rand(w.shape, generator=generator) - 0.2
    return repeat


class _Adam:
    """Adam's formula. `torch.optim` would add seconds of imports to every process."""

    def __init__(self) -> None:
        self._steps = 0
        self._moments: dict[str, tuple[Tensor | float, Tensor | float]] = {}

    def updates(self, gradients: Weights) -> Weights:
        (beta1, beta2), updates = ADAM_BETAS, {}
        self._steps += 1
        for name, gradient in gradients.items():
            first, second = self._moments.get(name, (0.0, 0.0))
            first = beta1 * first + (1 - beta1) * gradient.double()
            second = beta2 * second + (1 - beta2) * gradient.double().square()
            self._moments[name] = first, second
            spread = (second / (1 - beta2**self._steps)).sqrt() + ADAM_EPS
            updates[name] = -LEARNING_RATE * first / (1 - beta1**self._steps) / spread
        return updates


@torch.enable_grad()
def _reference_step(
    architecture: Architecture, start: Weights, batch: Tensor, precision: Precision
) -> tuple[Tensor, Weights, Weights]:
    """The loss, the gradients and the new running statistics, computed in float64."""
    weights = {name: w.to(batch.device, torch.float64, copy=True) for name, w in start.items()}
    parameters = {name: w.requires_grad_() for name, w in weights.items() if is_parameter(name)}
    if precision == "bfloat16":
        loss = _rounded_loss(architecture, weights, batch.double())
    else:
        loss = plain.window_losses(architecture, weights, batch.double(), training=True).mean()
    gradients = torch.autograd.grad(loss, list(parameters.values()))
    return (
        loss.detach().cpu(),
        {name: gradient.cpu() for name, gradient in zip(parameters, gradients, strict=True)},
        {name: w.cpu() for name, w in weights.items() if "running" in name},
    )


def _rounded_loss(architecture: Architecture, weights: Weights, x: Tensor) -> Tensor:
    """The plain version's loss, with values rounded to bfloat16 wherever the fused kernels round them.

    Rounding alone moves some gradients by a third, which would hide any fault from an exact reference.
    """

    def rounded(exact: Tensor) -> Tensor:
        return exact + (exact.bfloat16().double() - exact).detach()

    def embed(side: Side, h: Tensor) -> Tensor:
        for i, layer in enumerate(architecture.layers(side), start=1):
            weight = weights[f"{side}.linear{i}.weight"]
            z = functional.linear(h, rounded(weight) if i > 1 else weight, weights[f"{side}.linear{i}.bias"])
            exact = torch.tanh(z) if layer.tanh else functional.leaky_relu(z, LEAKY_SLOPE)
            h = rounded(exact)
            if layer.normed:
                norm = f"{side}.norm{i}"
                variance, mean = torch.var_mean(exact, dim=(0, 2), correction=0)
                scale = weights[f"{norm}.weight"] * (variance + NORM_EPS).rsqrt()
                h = (h - mean[:, None]) * scale[:, None] + weights[f"{norm}.bias"][:, None]
                weights[f"{norm}.running_mean"].lerp_(mean.detach(), NORM_MOMENTUM)
                weights[f"{norm}.running_var"].lerp_(exact.detach().var(dim=(0, 2)), NORM_MOMENTUM)
        across_windows = functional.normalize(h, dim=1)
        return rounded(across_windows) / across_windows.norm(dim=2, keepdim=True)

    a_columns, b_columns = architecture.window_columns(x.device)
    return plain.contrast(architecture, embed("F", x[:, b_columns]), embed("G", x[:, a_columns])).mean()
