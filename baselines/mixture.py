"""DAGMM's Gaussian mixture, estimated from soft memberships.

Shapes: K components, D dimensions, n points. The points come last, as D is too short to vectorise over.
"""

from math import log, pi
from typing import NamedTuple

import torch
from torch import Tensor

#: Added to every variance, so that no covariance is singular.
JITTER = 1e-6
_LEAST_MASS = 1e-12


class Mixture(NamedTuple):
    """In float64: the two reconstruction features are close to collinear."""

    means: Tensor  # (K, D, 1)
    precisions: Tensor  # (K, D, D)
    log_peaks: Tensor  # (K, 1): the log of each weighted component's density at its mean

    def log_densities(self, residuals: Tensor) -> tuple[Tensor, Tensor]:
        """From z - means, each weighted component's log density (K, n) and minus its gradient (K, D, n)."""
        whitened = self.precisions.bmm(residuals)
        return torch.add(self.log_peaks, (residuals * whitened).sum(dim=1), alpha=-0.5), whitened

    def energy(self, z: Tensor) -> Tensor:
        """Minus the log density of each of the points z (D, n)."""
        return -self.log_densities(z - self.means)[0].logsumexp(dim=0)


class Estimate(NamedTuple):
    """A mixture, with the intermediate results that its gradient needs."""

    mixture: Mixture
    masses: Tensor  # (K, 1)
    shares: Tensor  # (K, 1, n): memberships divided by their component's mass
    residuals: Tensor  # (K, D, n)
    scatter: Tensor  # (K, D, D): covariances before the jitter


def estimate(z: Tensor, memberships: Tensor) -> Estimate:
    """The mixture of the points z (D, n) with memberships (K, n)."""
    D, n = z.shape
    masses = memberships.sum(dim=1, keepdim=True).clamp_min_(_LEAST_MASS)
    shares = (memberships / masses)[:, None]
    means = (z * shares).sum(dim=2, keepdim=True)
    residuals = z - means
    scatter = (residuals * shares).bmm(residuals.mT)
    precisions, log_determinants = _invert(scatter)
    log_peaks = masses.log().sub_(log_determinants, alpha=0.5).sub_(log(n) + D / 2 * log(2 * pi))
    return Estimate(Mixture(means, precisions, log_peaks), masses, shares, residuals, scatter)


def mixture_gradients(
    z: Tensor, memberships: Tensor, energy_weight: float, penalty_weight: float
) -> tuple[Tensor, Tensor]:
    """The gradients, in z and in the memberships, of the weighted mean energy and sum of 1 / variance."""
    mixture, masses, shares, residuals, scatter = estimate(z, memberships)
    log_densities, whitened = mixture.log_densities(residuals)
    blame = log_densities.softmax(dim=0).mul_(energy_weight / z.shape[1])
    total_blame = blame.sum(dim=1, keepdim=True)
    pulls = whitened * blame[:, None]
    of_covariances = (mixture.precisions * total_blame[:, None]).baddbmm_(
        pulls, whitened.mT, beta=0.5, alpha=-0.5
    )
    variances = scatter.diagonal(dim1=1, dim2=2) + JITTER
    of_covariances.diagonal(dim1=1, dim2=2).sub_(variances.pow_(-2), alpha=penalty_weight)
    # A point acts on the covariances by `stretched`, and on the means, whose gradient is minus the pulls.
    stretched = of_covariances.bmm(residuals)
    moved = stretched - pulls.sum(dim=2, keepdim=True)
    of_z = pulls.addcmul_(stretched.add_(moved), shares).sum(dim=0)
    of_masses = (of_covariances * scatter).sum(dim=(1, 2))[:, None].add_(total_blame)
    return of_z, moved.mul_(residuals).sum(dim=1).sub_(of_masses).div_(masses)


def _invert(scatter: Tensor) -> tuple[Tensor, Tensor]:
    """Inverses and log determinants of scatter + JITTER * I, by Gauss-Jordan elimination.

    `torch.linalg` waits for the GPU, and stops at a pivot that rounding has made negative.
    """
    K, D, _ = scatter.shape
    identity = torch.eye(D, dtype=scatter.dtype, device=scatter.device).expand(K, D, D)
    table = torch.cat([torch.add(scatter, identity, alpha=JITTER), identity], dim=2)
    pivots = []
    for p in range(D):
        pivots.append(table[:, p, p : p + 1].clamp_min(JITTER))  # No exact pivot is smaller.
        row = table[:, p] / pivots[-1]
        table = torch.addcmul(table, table[:, :, p, None], row[:, None], value=-1)
        table[:, p] = row
    return table[:, :, D:], torch.cat(pivots, dim=1).log_().sum(dim=1, keepdim=True)
