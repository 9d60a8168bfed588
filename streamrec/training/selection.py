"""Learning from only those joints, sensors and channels that the examples really have.

The model keeps the examples' whole layout, so that a sender without names still fits it. Training
sees the selected parts alone, and what it learns is then pointed back at the whole layout.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from streamrec.body.matching import listed
from streamrec.conditioning import Conditioned
from streamrec.frames import Layout
from streamrec.kernels.faults import GYROSCOPE
from streamrec.training.channels import quantity_of, vectors_among
from streamrec.training.dataset import Dataset
from streamrec.training.fit import Fitted


@dataclass(frozen=True)
class Selection:
    whole: Layout
    parts: NDArray[np.bool_]  # for each part of the whole layout, whether it is used

    @staticmethod
    def of(layout: Layout, gestures: Sequence[Sequence[Conditioned]]) -> Selection:
        """Select the parts that are ever tracked, given the ticks of each gesture's examples.

        A gyroscope must work in some example of every gesture, since its accelerometer is of no
        use while it is missing.
        """
        parts = np.any([ticks.valid.any(axis=0) for own in gestures for ticks in own], axis=0)
        channels = parts[layout.parts - len(layout.channel_names) :]
        for stem, axes in vectors_among(layout.channel_names).items():
            chosen = list(axes.values())
            if quantity_of(stem) == GYROSCOPE and parts.sum() > len(chosen):
                working = [[_works(layout, ticks, chosen) for ticks in own] for own in gestures]
                tracked = all(any(tracked for tracked, _ in own) for own in working)
                channels[chosen] &= tracked and any(varies for own in working for _, varies in own)
        return Selection(layout, parts if parts.any() else ~parts)

    @staticmethod
    def in_dataset(dataset: Dataset) -> Selection:
        """Select the parts that a dataset's examples have readings of."""
        runs: list[set[int]] = [set() for _ in dataset.labels]
        for performance in dataset.performances:
            runs[performance.gesture].add(performance.run)
        return Selection.of(dataset.layout, [[dataset.runs[i].ticks for i in own] for own in runs])

    @property
    def layout(self) -> Layout:
        """The layout of just the selected parts."""
        used = iter(self.parts)
        kinds = self.whole.names_by_kind
        joints, sensors, channels = (tuple(n for n in names if next(used)) for names in kinds)
        return replace(self.whole, joints=joints, sensors=sensors, channel_names=channels)

    @property
    def columns(self) -> NDArray[np.intp]:
        """Where the selected parts' numbers are in a whole frame."""
        counts = len(self.whole.joints), len(self.whole.sensors), len(self.whole.channel_names)
        return np.flatnonzero(self.parts.repeat(np.repeat([3, 4, 1], counts)))

    def ticks(self, ticks: Conditioned) -> Conditioned:
        """Return the ticks with just the selected parts."""
        if self.parts.all():
            return ticks
        values, valid = ticks.values.take(self.columns, 1), ticks.valid.compress(self.parts, 1)
        return ticks._replace(values=values, valid=valid)

    def dataset(self, dataset: Dataset) -> Dataset:
        """Return the dataset with just the selected parts."""
        runs = [replace(run, ticks=self.ticks(run.ticks)) for run in dataset.runs]
        return replace(dataset, layout=self.layout, runs=runs)

    def restored(self, fitted: Fitted) -> Fitted:
        """Make what was fitted to the selected parts read whole frames."""
        index, posture = np.flatnonzero(self.parts).tolist(), fitted.parameters.posture
        terms = posture.terms.copy()
        terms["part"], terms["at"] = np.take(index, terms["part"]), self.columns[terms["at"]]
        variant_infos = tuple(
            info._replace(
                needs=tuple(index[part] for part in info.needs),
                bones=tuple((index[a], index[b]) for a, b in info.bones),
            )
            for info in fitted.variant_infos
        )
        parameters = fitted.parameters._replace(posture=posture._replace(terms=terms))
        return fitted._replace(parameters=parameters, variant_infos=variant_infos)

    def advice(self) -> list[str]:
        """Return a line that names the parts left out, if there are any."""
        names = self.whole.names
        unused = list(compress((n or str(i + 1) for i, n in enumerate(names)), ~self.parts))
        if not unused:
            return []
        return [f"The model does not use {listed(unused)}, for lack of readings in the examples."]


def _works(layout: Layout, ticks: Conditioned, channels: list[int]) -> tuple[bool, bool]:
    """Whether some channels are ever tracked, and whether they ever change."""
    values = layout.split(ticks.values)[2][:, channels]
    valid = ticks.valid[:, layout.parts - len(layout.channel_names) :][:, channels]
    return bool(valid.any()), bool((values != values[:1]).any())
