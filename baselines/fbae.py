"""Feature-bagged autoencoders. Bergman and Hoshen (ICLR 2020) give no sizes, so these are ours."""

from math import ceil

import torch
from torch import Tensor

from icl.baselines.neural import NeuralDetector
from icl.baselines.weights import Weights, initial
from icl.core.cuda_graphs import GraphedStep
from icl.core.param_checks import check_counts, check_numbers


class FBAE(NeuralDetector):
    """Scores a row by its mean squared error in autoencoders that each see a random subset of the columns.

    A member takes from half to all but one of the columns, and has a ReLU layer of half their number.

    Parameters
    ----------
    n_members : int
    steps : int
        Training runs whole epochs until it has made this many updates.
    batch_size : int
    lr : float
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    """

    def __init__(
        self,
        n_members: int = 25,
        steps: int = 2000,
        batch_size: int = 256,
        lr: float = 1e-3,
        scale: str = "zscore",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_members = n_members
        self.steps = steps
        self.batch_size = batch_size
        self.lr = lr
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_members", "steps", "batch_size")
        check_numbers(self, "lr")

    def _train(self, X: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        start, shares = initial_members(self.n_members, X.shape[1], generator)
        weights, shares = Weights(start, X.device, self.lr), shares.to(X.device)

        def step(rows: Tensor) -> None:
            backward(weights, shares, X.index_select(0, rows))
            weights.update()

        run = GraphedStep(step)
        epochs = ceil(self.steps / ceil(len(X) / self.batch_size))
        for _, order in self._epochs(epochs, X, generator, weights.progress()):
            for rows in order.split(self.batch_size):
                run(rows)
        return weights.values | {"shares": shares}

    def _score_rows(self, learned: dict[str, Tensor], X: Tensor) -> Tensor:
        errors = (_reconstruct(learned, block)[1].square_() @ learned["shares"].mT for block in X.split(128))
        return torch.cat([by_member.mean(dim=0)[:, 0] for by_member in errors])


def initial_members(count: int, d: int, generator: torch.Generator) -> tuple[dict[str, Tensor], Tensor]:
    """The members as one zero-padded stack, and each column's share (count, 1, d) in their errors."""
    fewest = ceil(d / 2)
    sizes = torch.randint(fewest, max(d, fewest + 1), (count,), generator=generator).tolist()
    h = max(1, max(sizes) // 2)
    shapes = {"encoder": (d, h), "encoder_bias": (1, h), "decoder": (h, d), "decoder_bias": (1, d)}
    stack = {name: torch.zeros(count, *shape) for name, shape in shapes.items()}
    shares = torch.zeros(count, 1, d)
    for m, size in enumerate(sizes):
        columns, width = torch.randperm(d, generator=generator)[:size], max(1, size // 2)
        shares[m, 0, columns] = 1 / size
        stack["encoder"][m, columns, :width] = initial((size, width), size, generator)
        stack["encoder_bias"][m, 0, :width] = initial((width,), size, generator)
        stack["decoder"][m, :width, columns] = initial((width, size), width, generator)
        stack["decoder_bias"][m, 0, columns] = initial((size,), width, generator)
    return stack, shares


def backward(weights: Weights, shares: Tensor, x: Tensor) -> None:
    """The gradient of each member's mean squared error. The padding gets none, and so stays zero."""
    gradients = weights.gradients
    hidden, errors = _reconstruct(weights.values, x)
    errors *= shares * (2 / len(x))
    torch.bmm(hidden.mT, errors, out=gradients["decoder"])
    torch.sum(errors, dim=1, keepdim=True, out=gradients["decoder_bias"])
    upstream = torch.bmm(errors, weights.values["decoder"].mT).mul_(hidden.sign_())
    torch.bmm(x.T.expand(len(shares), -1, -1), upstream, out=gradients["encoder"]).mul_(shares.mT > 0)
    torch.sum(upstream, dim=1, keepdim=True, out=gradients["encoder_bias"])


def _reconstruct(values: dict[str, Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    """Every member's hidden layer (members, n, h) and errors (members, n, d)."""
    encoder = values["encoder"]
    hidden = torch.baddbmm(values["encoder_bias"], x.expand(len(encoder), -1, -1), encoder).relu_()
    return hidden, (values["decoder_bias"] - x).baddbmm_(hidden, values["decoder"])
