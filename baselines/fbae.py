"""Feature-bagged autoencoders. Bergman and Hoshen (ICLR 2020) give no sizes, so these are ours."""

from math import ceil

import torch
from torch import Tensor, nn

from icl.baselines.layers import initial
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.param_checks import check_counts, check_numbers


class Members(Network):
    """All the autoencoders as one stack, padded with zeros to d columns and to the widest hidden layer."""

    def __init__(self, count: int, d: int, generator: torch.Generator) -> None:
        super().__init__()
        fewest = ceil(d / 2)
        sizes = torch.randint(fewest, max(d, fewest + 1), (count,), generator=generator).tolist()
        h = max(1, max(sizes) // 2)
        self.encoder = nn.Parameter(torch.zeros(count, d, h))
        self.encoder_bias = nn.Parameter(torch.zeros(count, 1, h))
        self.decoder = nn.Parameter(torch.zeros(count, h, d))
        self.decoder_bias = nn.Parameter(torch.zeros(count, 1, d))
        #: Each column's weight in a member's mean error: 0 if the member does not see it.
        self.shares = nn.Buffer(torch.zeros(count, 1, d))
        with torch.no_grad():
            for m, size in enumerate(sizes):
                columns, width = torch.randperm(d, generator=generator)[:size], max(1, size // 2)
                self.shares[m, 0, columns] = 1 / size
                self.encoder[m, columns, :width] = initial((size, width), size, generator)
                self.encoder_bias[m, 0, :width] = initial((width,), size, generator)
                self.decoder[m, :width, columns] = initial((width, size), width, generator)
                self.decoder_bias[m, 0, columns] = initial((size,), width, generator)

    def forward(self, x: Tensor) -> Tensor:
        # The mask keeps gradients from the weights of unseen columns. The other padding gets none anyway.
        encoder = self.encoder * self.shares.mT.sign()
        hidden = torch.baddbmm(self.encoder_bias, x.expand(len(encoder), -1, -1), encoder).relu()
        errors = torch.baddbmm(self.decoder_bias - x, hidden, self.decoder)  # (members, n, d)
        return (errors * errors * self.shares).sum(dim=2).mean(dim=0)

    def loss(self, x: Tensor) -> Tensor:
        """The sum of the members' own losses, so that each trains as it would alone."""
        return len(self.shares) * self(x).mean()


class FBAE(NeuralDetector):
    """Scores a row by its mean squared error in autoencoders that each see a random subset of the columns.

    A member takes from half to all but one of the columns, and has a ReLU layer of half their number.

    Parameters
    ----------
    n_members : int
    steps : int
        Training runs whole epochs until it has made this many updates. 0 leaves the members untrained.
    batch_size : int
    lr : float
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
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
        check_counts(self, "n_members", "batch_size")
        check_counts(self, "steps", least=0)
        check_numbers(self, "lr")

    def _network(self, d: int, generator: torch.Generator) -> Members:
        return Members(self.n_members, d, generator)

    def _train(self, network: Members, trainer: Trainer) -> None:
        batches = ceil(len(trainer.X) / self.batch_size)
        for _ in trainer.epochs(ceil(self.steps / batches), self.lr):
            for x in trainer.shuffled().split(self.batch_size):
                trainer.step(x)
