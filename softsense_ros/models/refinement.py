"""Running the linear layers that `softsense refine` lays on top of a model.

    value += share * (weights · terms + own * value)

The terms are 1 and each standardised reading through a few lags. The share is 1 where the terms and
the model's outputs lie near those that the layer learned from, and 0 far from them, so the model
stays as it was for everything else. Models store the weights, so the terms belong to their format.
"""

from math import exp

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import CONTACT_PROBABILITY
from softsense_ros.core.method import Belief
from softsense_ros.models.manifest import Manifest, Refinement

_FADING = 0.5  # s in which a layer comes in or goes out


class Places:
    """Where a sample lies, by its terms and the model's own outputs, all standardised."""

    def __init__(self, manifest: Manifest, lags: int) -> None:
        outputs, layout = list(manifest.outputs.values()), manifest.layout
        signals = [*manifest.channels.values()] * lags + outputs
        edges = [((s.low - s.mean) / s.std, (s.high - s.mean) / s.std) for s in signals]
        self._low, self._high = np.array(edges).T
        means, stds = np.array([(output.mean, output.std) for output in outputs]).T
        self.members = np.pad(layout.members, ((0, 0), (0, len(layout.extras))))
        """(outputs, values): 1 where a value belongs to an output."""
        self._sums, self._means = layout.members.T / stds, means / stds

    def of(self, terms: Array, values: Array) -> Array:
        """For one sample or rows of them. All that lies beyond the trained range is its edge."""
        outputs = values[..., : len(self._sums)] @ self._sums - self._means
        return np.asarray(np.concatenate([terms, outputs], -1).clip(self._low, self._high))


class Refiner:
    """Applies a model's refinements, oldest first."""

    def __init__(self, manifest: Manifest) -> None:
        self._layers = [_Layer(manifest, refinement) for refinement in manifest.refinements]

    def reset(self) -> None:
        """Forget every reading."""
        for layer in self._layers:
            layer.reset()

    def apply(
        self, belief: Belief, variances: list[float], lost: bool, views: Array, believable: bool
    ) -> tuple[Belief, list[float]]:
        """The refined belief and variances. `lost` says that the estimate is not usable.

        `views` has the standardised readings before and after drift removal, as (2, channels).
        """
        values, spread = np.array(belief.values), np.array(variances)
        for layer in self._layers:
            layer.apply(views, believable, lost, values, spread)
        return belief._replace(values=values.tolist()), spread.tolist()


class _Layer:
    def __init__(self, manifest: Manifest, refinement: Refinement) -> None:
        layout, rate, lags = manifest.layout, manifest.sample_rate, refinement.lags
        self._raw, self._radius = refinement.raw, refinement.radius
        self._renewal = np.array([[1 - exp(-1 / (lag * rate)) if lag else 1.0] for lag in lags])
        self._fading = 1 - exp(-1 / (_FADING * rate))
        self._centres = np.array(refinement.centres)
        self._places, self._only_if_lost = Places(manifest, len(lags)), refinement.only_if_lost
        self._rows = np.array([layout.rows[name].start for name in refinement.weights])
        weights = np.array(list(refinement.weights.values()))
        self._own, self._bias, self._weights = weights[:, 0], weights[:, 1], weights[:, 2:]
        untaught = [refinement.untaught.get(name, ()) for name in refinement.weights]
        centres = np.arange(len(self._centres))
        self._untaught = np.where([np.isin(centres, its) for its in untaught], np.inf, 0.0)
        self._standing_in = np.isin(list(refinement.weights), refinement.stand_ins)
        self._chances = [layout.rows[n].start for n in layout.extras if n == CONTACT_PROBABILITY]
        self._members = members = self._places.members[:, self._rows]
        self._averages = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        self._errors = np.array([refinement.errors.get(name, 0.0) for name in layout.outputs])
        self._slopes = (members @ self._weights).reshape(len(members), len(lags), -1).sum(axis=1)
        self.reset()

    def reset(self) -> None:
        self._lagged: Array | None = None
        self._belief, self._lost = 1.0, 0.0

    def apply(
        self, views: Array, believable: bool, lost: bool, values: Array, variances: Array
    ) -> None:
        """Change `values` and `variances` in place. A variance never shrinks."""
        reading = views[0 if self._raw else 1]
        if self._lagged is None:
            self._lagged = np.tile(reading, (len(self._renewal), 1))
        self._lagged += self._renewal * (reading - self._lagged)
        self._belief += self._fading * (believable - self._belief)
        self._lost += self._fading * (lost - self._lost)
        terms = self._lagged.ravel()
        apart = self._centres - self._places.of(terms, values)
        distances = np.sqrt(((apart * apart).mean(axis=1) + self._untaught).min(axis=1))
        nearness = (2 - distances / self._radius).clip(0, 1)
        presence = self._belief * (self._lost if self._only_if_lost else 1.0)
        shares = presence * np.maximum(nearness, self._standing_in)
        own = values[self._rows]
        changes = self._weights @ terms + self._bias + self._own * own
        values[self._rows] = own + shares * changes
        values[self._chances] = values[self._chances].clip(0, 1)

        shares = self._averages @ shares
        np.maximum(variances, (shares * self._errors) ** 2, out=variances)
        variances += shares * (1 - shares) * (self._members @ changes) ** 2  # either may be right
        if self._raw:  # what the method takes for a drift may be one
            variances += (shares * (self._slopes @ (views[0] - views[1]))) ** 2
