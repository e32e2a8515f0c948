"""What the study compares: the controls, `icl_plus` less one part, and ideas that were left out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.methods import make_detector
from icl.plus.estimator import ICLPlus
from icl.plus.members import Member, Nearest, View
from icl.plus.recipe import PLANE_RIDGE, RANK_NEIGHBOURS, EnsembleRecipe
from icl.plus.views import Whitened
from scripts.development.contrastive import learn_map


class PlaneAlone(EnsembleRecipe):
    def members(self) -> list[Member]:
        return [self.plane()]


class NoPlane(EnsembleRecipe):
    def members(self) -> list[Member]:
        return super().members()[1:]


class NoWhitening(EnsembleRecipe):
    def metric(self) -> View:
        return self.soft


class DistanceForPlane(EnsembleRecipe):
    def plane(self) -> Member:
        return Nearest(self.metric(), self.rows, self.reference, RANK_NEIGHBOURS, self.rng, self.device)


class NoWhitenedCrowd(EnsembleRecipe):
    def members(self) -> list[Member]:
        return super().members()[::2]


class NoRankCrowd(EnsembleRecipe):
    def members(self) -> list[Member]:
        return super().members()[:2]


class NoTrimming(EnsembleRecipe):
    def core(self) -> Ints:
        return np.arange(len(self.rows))


class NoTaming(EnsembleRecipe):
    def metric(self) -> View:
        return Whitened(self.soft, self.rows, PLANE_RIDGE)


class Contrastive(EnsembleRecipe):
    near_donors = False

    def metric(self) -> View:
        weights = learn_map(self.soft(self.rows), _whitener(self), self.near_donors, self.rng)
        return lambda X: self.soft(X) @ weights


class ContrastiveNear(Contrastive):
    near_donors = True


class ColumnResiduals(EnsembleRecipe):
    """Adds the worst of the columns' errors when each is regressed on the others, standardised by column."""

    def members(self) -> list[Member]:
        precision = _whitener(self) @ _whitener(self)
        errors = self.soft(self.rows) @ precision
        usual, spread = errors.mean(axis=0), errors.std(axis=0) + 0.01 * np.sqrt(precision.diagonal())
        return [
            *super().members(),
            lambda X, _: np.abs((self.soft(X) @ precision - usual) / spread).max(axis=1),
        ]


def _whitener(recipe: EnsembleRecipe) -> Floats:
    view = Whitened(recipe.soft, recipe.rows, PLANE_RIDGE)
    return view.stretch(np.eye(recipe.rows.shape[1]))


def _plus(recipe: type[EnsembleRecipe], contaminated: bool, seed: int) -> Detector:
    return type(recipe.__name__, (ICLPlus,), {"recipe": recipe})(contaminated, "cpu", seed)


def variants(contaminated: bool) -> dict[str, Callable[[int], Detector]]:
    """For one setting, functions from a seed to a detector, by their names in the tables."""
    found: dict[str, Callable[[int], Detector]] = {
        name: partial(make_detector, name) for name in ("knn_scaled", "iforest")
    }
    recipes: dict[str, type[EnsembleRecipe]] = {"icl_plus": EnsembleRecipe, "without the plane": NoPlane}
    if contaminated:
        recipes |= {
            "without both crowds": PlaneAlone,
            "without the whitened crowd": NoWhitenedCrowd,
            "without the rank crowd": NoRankCrowd,
            "without trimming to the core": NoTrimming,
            "without taming the whitening": NoTaming,
        }
    else:
        recipes |= {
            "without the ranks": PlaneAlone,
            "without whitening": NoWhitening,
            "with plain distance for the plane": DistanceForPlane,
            "with a contrastive metric, negatives from any row": Contrastive,
            "with a contrastive metric, negatives from neighbours": ContrastiveNear,
            "with each column's standardised residual": ColumnResiduals,
        }
    found |= {name: partial(_plus, recipe, contaminated) for name, recipe in recipes.items()}
    if contaminated:
        found["with contaminated=False"] = partial(_plus, EnsembleRecipe, False)
    return found
