"""The parts that channels make: each worn sensor, each glove, and groups that move together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from streamrec.body.names import SIDES
from streamrec.frames import Floats, Layout
from streamrec.kernels.faults import ACCELEROMETER, GYROSCOPE, OTHER
from streamrec.kernels.posture import CHANNEL, Term
from streamrec.kernels.recipe import Recipe
from streamrec.settings import Invariance
from streamrec.training.parts import BodyPart, Vector

TOGETHER = 0.5  # one minus the correlation of speeds, within a group
WIDE, NOISES = 95, 6.0  # a unit is this percentile of a channel's excursions, or so many noises
LONE_PEAK = 1.5  # times the second highest tick: the most that the highest counts for
FAR = 20.0  # units from zero, past which a vector's zero is not its quantity's

_AXIS = re.compile(
    r"(?P<before>.*?)(?P<axis>[xyz])(?P<after>\W*|\s*[(\[].*)|([xyz])[\W_](.*)", re.I
)
_QUANTITY = re.compile(
    r"(user|linear|lin|free|angular)?[\W_]*(acc|gyr|mag|grav|rotation|velocity|rate)[a-z]*"
    r"|(?<![a-z])[agm](?![a-z])|[(\[].*",
    re.I,
)
_COMPASS = re.compile(r"mag|(?<![a-z])m(?![a-z])(?![^(\[]*[)\]])", re.I)
_GYROSCOPE = re.compile(r"gyr|rotation[\W_]*rate|angular|(?<![a-z])g(?![a-z])", re.I)
_ACCELEROMETER = re.compile(r"acc|(?<![a-z])a(?![a-z])", re.I)


def vectors_among(names: Sequence[str]) -> dict[str, dict[int, int]]:
    """Channels whose names differ only in x, y and z: for each stem, the index of each axis."""
    stems: dict[str, dict[int, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        if found := _AXIS.fullmatch(name):
            stem = found[5] if found[4] else found["before"] + " " + found["after"]
            stems[stem]["xyz".index((found[4] or found["axis"]).lower())] = index
    return {stem: axes for stem, axes in stems.items() if len(axes) > 1}


def device_of(stem: str) -> str:
    """The name of the device that measures a vector: "hand" for "hand_acc_"."""
    return _QUANTITY.sub("", stem).strip(" _.-:/") or "sensor"


def quantity_of(stem: str) -> int:
    """ACCELEROMETER, GYROSCOPE or OTHER, going by a vector's name without its unit."""
    name = re.split(r"[(\[]", stem)[0]
    if _ACCELEROMETER.search(name) and "gyr" not in name.lower():
        return ACCELEROMETER
    return GYROSCOPE if _GYROSCOPE.search(name) else OTHER


def channel_parts(
    layout: Layout, values: Floats, recipe: Recipe, invariance: Invariance
) -> Iterator[BodyPart]:
    """Yield the parts that a layout's channels make, scaled by their ranges in `values`."""
    names, channels = layout.channel_names, layout.split(values)[2].astype(float)
    if not names:
        return
    middle = np.median(channels, axis=0)
    noise = np.median(np.abs(np.diff(channels, 2, axis=0)), axis=0) / 1.65  # of white noise
    stems = vectors_among(names)

    def unit_of(chosen: list[int]) -> float:
        away = np.linalg.norm(channels[:, chosen] - middle[chosen], axis=1)
        highest = np.sort(away)[-2:]  # one tick alone sets no scale
        peak = min(highest[-1], LONE_PEAK * highest[0]) or highest[-1]
        least = NOISES * np.linalg.norm(noise[chosen]), 0.25 * peak
        return float(max(np.percentile(away, WIDE), *least)) or 1.0

    def vector(lanes: dict[int, int], units: Sequence[float], turns: bool) -> Vector:
        terms, shift = [], np.zeros(3)
        for (lane, index), unit in zip(lanes.items(), units, strict=True):
            at = layout.parts - len(names) + index, layout.width - len(names) + index
            terms.append(Term(CHANNEL, *at, *(np.eye(3)[lane] / unit).tolist()))
            shift[lane] = middle[index] / unit
        # A sensor that is gripped differently turns its vector about zero, gravity and all.
        shift *= not turns or np.linalg.norm(shift) > FAR
        return Vector(tuple(terms), turns=turns, shift=tuple(shift.tolist()))

    worn: dict[str, list[Vector]] = defaultdict(list)
    for stem, axes in stems.items():
        if invariance == "heading" and _COMPASS.search(stem) and len(stems) > 1:
            continue
        units = [unit_of(list(axes.values()))] * len(axes)
        name = device_of(stem)
        quick = vector(axes, units, len(axes) == 3)
        slow = vector(axes, [unit / 2 for unit in units], len(axes) == 3)  # smoothing shrinks it
        worn[name].append(replace(quick, compressed=True, smoothing_s=recipe.smoothing_s))
        worn[name].append(replace(slow, compressed=True, smoothing_s=recipe.velocity_s))
    for name, both in worn.items():
        yield BodyPart(name, tuple(both[::2]), None, companions=(f"{name} (smoothed)",))
        yield BodyPart(f"{name} (smoothed)", tuple(both[1::2]), None, passive=True)

    left = sorted(set(range(len(names))) - {i for axes in stems.values() for i in axes.values()})
    groups = {
        f"{side}_channels": [i for i in left if names[i].lower().startswith(side)] for side in SIDES
    }
    left = [i for i in left if not any(i in group for group in groups.values())]
    for group in moving_together([channels[:, [i]] for i in left], recipe):
        groups["+".join(names[left[i]] or str(left[i] + 1) for i in group)] = [
            left[i] for i in group
        ]
    for name, group in groups.items():
        threes = [group[at : at + 3] for at in range(0, len(group), 3)]
        crowd = max(1, len(group) / 3) ** 0.5
        vectors = [
            vector(dict(enumerate(t)), [crowd * unit_of([i]) for i in t], False) for t in threes
        ]
        if vectors:
            yield BodyPart(name, tuple(vectors), None)


def moving_together(signals: Sequence[np.ndarray], recipe: Recipe) -> list[list[int]]:
    """Groups of signals, each (ticks, numbers), that move at the same times."""
    ticks = max(1, min(round(recipe.rate / 2), len(signals[0]) // 4)) if signals else 1
    if len(signals) < 2:
        return [[0]] * len(signals)
    count = len(signals[0]) // ticks
    speeds = [s[: count * ticks].reshape(count, ticks, -1).std(axis=1).sum(axis=1) for s in signals]
    unit = np.array(speeds, float) + 1e-12
    unit -= unit.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-12
    apart = np.maximum(1 - unit @ unit.T, 0)[np.triu_indices(len(unit), 1)]
    groups = fcluster(linkage(apart, "average"), TOGETHER, "distance")
    return [np.flatnonzero(groups == group).tolist() for group in dict.fromkeys(groups)]
