"""DAGMM's Gaussian mixture, estimated from soft memberships. Shapes: K components, n rows, D dimensions."""

from math import log, pi
from typing import NamedTuple

import torch
from torch import Tensor

#: Added to every variance, so that no covariance is singular.
JITTER = 1e-6
_LEAST_MASS = 1e-12


class Mixture(NamedTuple):
    """In float64: the two reconstruction features are close to collinear."""

    means: Tensor  # (K, 1, D)
    precisions: Tensor  # (K, D, D)
    log_peaks: Tensor  # (K, 1): the log of each weighted component's density at its mean

    def log_densities(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Each weighted component's log density (K, n), and its gradient in z, negated (K, n, D)."""
        residuals = z - self.means
        whitened = residuals @ self.precisions
        return torch.add(self.log_peaks, (residuals * whitened).sum(dim=2), alpha=-0.5), whitened

    def energy(self, z: Tensor) -> Tensor:
        """Minus the log density of each row of z."""
        return -self.log_densities(z)[0].logsumexp(dim=0)


class Estimate(NamedTuple):
    """A mixture, with the intermediate results that its gradient needs."""

    mixture: Mixture
    masses: Tensor  # (K, 1)
    shares: Tensor  # (K, n): memberships divided by their component's mass
    residuals: Tensor  # (K, n, D)
    scatter: Tensor  # (K, D, D): covariances before the jitter


def estimate(z: Tensor, memberships: Tensor) -> Estimate:
    """The mixture of the rows z (n, D) with memberships (K, n)."""
    n, D = z.shape
    masses = memberships.sum(dim=1, keepdim=True).clamp_min_(_LEAST_MASS)
    shares = memberships / masses
    means = (shares @ z)[:, None]
    residuals = z - means
    scatter = (residuals * shares[:, :, None]).mT @ residuals
    precisions, log_determinants = _invert(scatter)
    log_peaks = masses.log().sub_(log_determinants, alpha=0.5).sub_(log(n) + D / 2 * log(2 * pi))
    return Estimate(Mixture(means, precisions, log_peaks), masses, shares, residuals, scatter)


def mixture_gradients(
    z: Tensor, memberships: Tensor, energy_weight: float, penalty_weight: float
) -> tuple[Tensor, Tensor]:
    """The gradients, in z and in the memberships, of the weighted mean energy and sum of 1 / variance."""
    mixture, masses, shares, residuals, scatter = estimate(z, memberships)
    log_densities, whitened = mixture.log_densities(z)
    blame = log_densities.softmax(dim=0).mul_(energy_weight / len(z))
    total_blame = blame.sum(dim=1, keepdim=True)
    pulls = whitened * blame[:, :, None]
    of_means = pulls.sum(dim=1, keepdim=True).neg_()
    of_covariances = torch.baddbmm(
        mixture.precisions * total_blame[:, :, None], pulls.mT, whitened, beta=0.5, alpha=-0.5
    )
    variances = scatter.diagonal(dim1=1, dim2=2) + JITTER
    of_covariances.diagonal(dim1=1, dim2=2).sub_(variances.pow_(-2), alpha=penalty_weight)
    stretched = residuals @ of_covariances
    moved = stretched + of_means
    of_z = pulls.addcmul_(stretched.add_(moved), shares[:, :, None]).sum(dim=0)
    of_masses = (of_covariances * scatter).sum(dim=(1, 2))[:, None].add_(total_blame)
    return of_z, (moved * residuals).sum(dim=2).sub_(of_masses).div_(masses)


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
