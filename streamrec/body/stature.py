"""Estimating a source's unit of length and up axis from the size and direction of its body.

The assumed unit and axis hold unless the body clearly contradicts them, since children are small
and people lie down.

Someone who lies along Y and someone who stands in a world with Y up differ only in where the floor
is, so an estimate may be unsure.
"""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamrec.body.axes import UNITS, Axes, metres
from streamrec.body.matching import match
from streamrec.body.names import SIDES, canonical_names, folded
from streamrec.body.quaternions import Array, normalise
from streamrec.body.skeleton import load_skeleton
from streamrec.recording import Recording

SAMPLE_FRAMES = 200
# The sizes, as a share of the standard adult's, at which another unit is believed. Common units
# may also mean a child; a rare one must fit an adult well.
_PLAUSIBLE = {
    **dict.fromkeys(("m", "cm", "mm"), (0.5, 1.6)),
    **dict.fromkeys(("in", "dm", "ft"), (0.85, 1.2)),
}
_POSSIBLE = (0.2, 2.0)  # the sizes at which the assumed unit stands
_ROOM_M = 20.0  # no performer's joints are this far apart, nor does one cross it in a second
_AWAY_M = 50.0  # nor is one this far from the origin
_ON_FLOOR_M = (-0.1, 0.2)  # the height of the lowest joint
_TOUCHING_M = 0.08
_ASKEW, _ALONG, _UPRIGHT = 0.6, 0.8, 0.9  # cosines of the angle from the vertical
_DIRECTIONS = {
    f"{sign}{letter}": np.eye(3)[axis] * (-1 if sign else 1)
    for sign in ("", "-")
    for axis, letter in enumerate("xyz")
}
# From the top of a body down. Beside canonical names, those of the usual marker sets.
_LEVELS = tuple(
    map(
        re.compile,
        (
            r"head|^[lr][fb]hd$|^top$",
            r"upperarm$|neck$|^[lr]sho$|acrom|^c7$",
            r"^hips$|thigh$|[ap]sis|^[lr][ap]si$|^sacr",
            r"shin$|^[lr]kne$|knee",
            r"foot$|toes?$|ankle|heel|^[lr](ank|hee)$",
        ),
    )
)


class Estimate(NamedTuple):
    """A unit or an up axis, and whether the evidence for it is conclusive."""

    value: str  # a unit such as "cm", or an up axis such as "y"
    sure: bool = True


@dataclass(frozen=True, eq=False)
class BodyGeometry:
    """Positions (N, J, 3) from a sample of frames, in whatever unit and axes they came in."""

    joints: tuple[str, ...]
    positions: Array
    stride: float = 0.0  # how far a joint gets in a second, at the upper quartile

    @classmethod
    def of(cls, *recordings: Recording) -> "BodyGeometry":
        """Sample one recording, or several together, with the joints of the first."""
        joints, samples, strides = recordings[0].layout.joints, [], [0.0]
        for recording in recordings[:: len(recordings) // SAMPLE_FRAMES + 1]:
            found, t = match(joints, recording.layout.joints), recording.t
            if not len(t) or not (found >= 0).any():
                continue
            rows = np.arange(0, len(t), len(t) * len(recordings) // (2 * SAMPLE_FRAMES) + 1)
            later = np.searchsorted(t, t[rows] + 1).clip(max=len(t) - 1)
            now, then = (recording.positions[at][:, found].astype(float) for at in (rows, later))
            now[~np.isfinite(now) | (found < 0)[:, None]] = np.nan
            samples.append(now)
            strides.append(_quantile(np.linalg.norm(then - now, axis=-1), 0.75))
        positions = np.concatenate(samples or [np.empty((0, len(joints), 3))])
        return cls(joints, positions, float(np.nanmax(strides)))

    def size(self) -> float | None:
        """Return the body's size as a share of a standard adult's in metres, or None if unclear."""
        names = canonical_names(self.joints)
        bones = [bone for bone in _bones() if bone[0] in names and bone[1] in names]
        if len(bones) < 2 or not len(self.positions):
            return None
        starts, ends = ([names.index(bone[end]) for bone in bones] for end in (0, 1))
        lengths = np.linalg.norm(self.positions[:, starts] - self.positions[:, ends], axis=-1)
        shares = lengths / [bone[2] for bone in bones]
        low, middle, high = (_quantile(shares[shares > 0], q) for q in (0.25, 0.5, 0.75))
        return middle if high < 2 * low else None

    def spread(self) -> float:
        """How far apart the joints usually are, or else how far they get in a second."""
        if not self.positions.size:
            return 0.0
        extents = np.fmax.reduce(self.positions, axis=1) - np.fmin.reduce(self.positions, axis=1)
        return float(np.fmax(_quantile(extents.max(axis=1), 0.5), self.stride))

    def unit(self, assumed: str = "m") -> Estimate:
        """Estimate the unit of the positions. The `assumed` one holds unless it is implausible."""
        size = self.size()
        if size is None:
            away = _quantile(np.linalg.norm(self.positions, axis=-1), 0.5)
            rooms = np.fmax(self.spread() / _ROOM_M, away / _AWAY_M) * metres(assumed)
            if rooms > 1:
                return Estimate("mm" if rooms > 10 else "cm", sure=False)
            return Estimate(assumed)
        if _POSSIBLE[0] <= size * metres(assumed) <= _POSSIBLE[1]:
            return Estimate(assumed)
        if unit := unit_for(size):
            return Estimate(unit)
        return Estimate(assumed) if size < 1 else Estimate(_nearest_unit(size), sure=False)

    def up(self, assumed: str = "z", unit: str = "m", stated: bool = True) -> Estimate:
        """Estimate the up axis. `stated` is whether the source promises the `assumed` one."""
        if not self.positions.size:
            return Estimate(assumed)
        points, lines = self.positions * metres(unit), self._lines()
        if not len(lines):
            return self._up_by_height(points, assumed, stated)
        shares = {axis: (lines @ way > _ASKEW).mean() for axis, way in _DIRECTIONS.items()}
        best = max(shares, key=shares.__getitem__)
        leaning = normalise(lines.mean(axis=0)) @ _DIRECTIONS[best] < _UPRIGHT
        lies = _on_floor(points, assumed)
        # As in a camera's axes, where what is taken for the height is the distance from it.
        aloft = abs(_quantile(points @ _DIRECTIONS[assumed], 0.5)) > 1.5
        if shares[assumed] > 0.1 or leaning:  # upright as assumed at times, or else bent over
            other = "z" if assumed == "y" else "y"
            if lies or shares[other] < 0.3:
                return Estimate(assumed)
            # Only a floor is touched all the time, as a person goes from standing to lying.
            lowest = np.abs(np.fmin.reduce(points @ _DIRECTIONS[other], axis=1))
            if _quantile(lowest, 0.95) < _TOUCHING_M or (
                aloft and shares[other] >= shares[assumed]
            ):
                return Estimate(other)
            return Estimate(assumed) if shares[assumed] else Estimate(other, sure=not stated)
        stands = _on_floor(points, best)
        if stands != lies:
            return Estimate(best if stands else assumed)
        if best.endswith("x"):  # hardly any system has X up
            return Estimate(best if stands and not stated else assumed)
        return Estimate(best, sure=(aloft and best[-1] != assumed[-1]) or not stated)

    def bearing(self) -> str:
        """The axis, such as "z" or "-y", along which the body points from its feet to its head.

        It is "" if the body is askew or untracked. Unlike `up`, this is quick and seeks no floor.
        """
        line = normalise(self._lines().sum(axis=0))
        return next((axis for axis, way in _DIRECTIONS.items() if line @ way > _ALONG), "")

    def _up_by_height(self, points: Array, assumed: str, stated: bool) -> Estimate:
        """Estimate the up axis from heights alone, for joints that show no upright body."""
        below = _below(points, assumed)
        if (below or not stated) and (tallest := _tallest(points)):
            return Estimate(tallest)
        if below and assumed.startswith("-") and not _below(points, assumed[1:]):
            return Estimate(assumed[1:])
        head = points[:, _levels(self.joints)[0][1]]  # as of a headset and its controllers
        heights = {axis: _quantile(head @ _DIRECTIONS[axis], 0.5) for axis in (assumed, "y", "z")}
        if heights[assumed] < 0.6 and (tall := [a for a in "yz" if 1 < heights[a] < 2.1]):
            return Estimate(tall[0], sure=not stated)
        return Estimate(assumed)

    def _lines(self) -> Array:
        """(N, 3) unit vectors up the body, from its lowest known level to its highest."""
        levels = [level for level in _levels(self.joints) if level[1]]
        with warnings.catch_warnings(action="ignore"):  # of levels that are not tracked
            means = [(n, np.nanmean(self.positions[:, joints], axis=1)) for n, joints in levels]
        means = [(n, mean) for n, mean in means if np.isfinite(mean).any()]
        if not means or means[-1][0] - means[0][0] < (1 if means[0][0] == 1 else 2):
            return np.empty((0, 3))
        lines = normalise(means[0][1] - means[-1][1])
        return lines[np.isfinite(lines).all(axis=1)]


class Misfit(NamedTuple):
    """How to convert a stream to the examples' unit and up axis.

    A `unit` of "m" and an `up` of "z" mean that no conversion is needed.
    """

    unit: str
    up: str
    sure: bool  # if not, a person has to say: the performer may just be lying down
    cause: str

    @property
    def axes(self) -> Axes:
        return Axes.with_up(self.up, metres(self.unit))


def misfit(stream: BodyGeometry, examples: BodyGeometry | None = None) -> Misfit | None:
    """Return how a stream's unit or up axis differs from the examples' or the standard, or None."""
    unit, theirs = stream.unit(), examples.unit() if examples else Estimate("m")
    up = stream.up("z", unit.value, stated=unit.value == "m")
    their_up = examples.up("z", theirs.value, theirs.value == "m") if examples else Estimate("z")
    scale, causes = metres(unit.value) / metres(theirs.value), []
    if examples and not (unit.sure and theirs.sure):  # no bones, so only a large factor is clear
        ratio = stream.spread() / max(examples.spread(), 1e-9)
        scale = 1.0 if ratio < 20 else metres(_nearest_unit(ratio))
    name = next((name for name, length in UNITS.items() if np.isclose(length, scale)), f"{scale:g}")
    if name != "m":
        causes.append(f"its positions are {'' if unit.sure else 'perhaps '}in {unit.value}")
    # Examples of someone lying down say nothing against a performer who stands.
    turned = up.value != their_up.value and (their_up.sure or up.value != "z")
    if turned:
        causes.append(f"the performer is upright along {up.value.upper()}")
    if not causes:
        return None
    if theirs.value != "m" or their_up.value != "z":
        causes.append(f"the examples are in {theirs.value} with {their_up.value.upper()} up")
    sure = (name == "m" or unit.sure) and (not turned or (up.sure and their_up.value == "z"))
    return Misfit(name, up.value if turned else "z", sure, ", and ".join(causes))


def unit_for(size: float) -> str | None:
    """The usual unit that makes a human of a body `size` times the standard adult's."""
    return next(
        (u for u, (low, high) in _PLAUSIBLE.items() if low <= size * UNITS[u] <= high), None
    )


def _nearest_unit(size: float) -> str:
    return min(("cm", "mm"), key=lambda unit: abs(np.log(size * UNITS[unit])))


def _quantile(values: Array, share: float) -> float:
    finite = values[np.isfinite(values)]
    rank = round(share * (finite.size - 1))
    return float(np.partition(finite, rank)[rank]) if finite.size else np.nan


def _on_floor(points: Array, up: str) -> bool:
    lowest = np.fmin.reduce(points @ _DIRECTIONS[up], axis=1)
    centred = _quantile(np.fmin.reduce(np.linalg.norm(points, axis=-1), axis=1), 0.9) < 1e-6
    low, high = _quantile(lowest, 0.1), _quantile(lowest, 0.6)
    return not centred and _ON_FLOOR_M[0] < low and high < _ON_FLOOR_M[1]


def _below(points: Array, up: str) -> bool:
    """Whether the lowest joint would usually be well under the floor."""
    return _quantile(np.fmin.reduce(points @ _DIRECTIONS[up], axis=1), 0.5) < -0.3


def _tallest(points: Array) -> str | None:
    """The one axis along which many unknown markers reach from the floor to a person's height."""
    if points.shape[1] < 8:
        return None
    heights = {axis: np.fmax.reduce(points @ _DIRECTIONS[axis], axis=1) for axis in "xyz"}
    tall = [a for a in "xyz" if _on_floor(points, a) and 0.9 < _quantile(heights[a], 0.5) < 2.2]
    return tall[0] if len(tall) == 1 else None


@lru_cache(maxsize=256)
def _levels(joints: tuple[str, ...]) -> list[tuple[int, list[int]]]:
    words = [folded(name.rpartition(":")[2]) for name in canonical_names(joints)]
    return [
        (number, [joint for joint, word in enumerate(words) if level.search(word)])
        for number, level in enumerate(_LEVELS)
    ]


@cache
def _bones() -> list[tuple[str, str, float]]:
    """Pairs of joints that stay about so many metres apart on the standard adult."""
    body = load_skeleton("humanoid")
    at = dict(zip(body.names, body.rest, strict=True))
    limbs: Iterable[Sequence[str]] = (("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand"))
    pairs = [(f"{s}_{a}", f"{s}_{b}") for limb in limbs for a, b in pairwise(limb) for s in SIDES]
    pairs += [("left_upper_arm", "right_upper_arm"), ("hips", "head")]
    bones = [(a, b, float(np.linalg.norm(at[a] - at[b]))) for a, b in pairs]
    for side in ("", "left_", "right_"):
        for finger in ("index", "middle", "ring"):
            bones.append((f"{side}{finger}_1", f"{side}{finger}_2", 0.038))
            bones.append((f"{side}{finger}_2", f"{side}{finger}_3", 0.023))
    return bones
