"""One simulated person, who makes one move after another.

A move is a minimum-jerk change of some controls, the usual model of a human reach. Moves add up,
so overlapping ones blend into a curve, and the motion is smooth wherever they join.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from streamrec.body.quaternions import Array, about, from_rotation_vector, multiply
from streamrec.simulation.body_model import CONTROLS, SIDES, Arm, BodyModel

REST = Arm(0.05, 0.25, -0.6, swivel=15, roll=10)

# Standard deviations, in the order of Arm's fields.
_HABIT = np.array([0.018, 0.018, 0.022, 7, 9, 5])  # between people
_SLIP = np.array([0.008, 0.008, 0.01, 3, 4, 3])  # between one person's repetitions
# Standard deviations of each control's slow, involuntary drift.
_WANDER = {"twist": 1.2, "lean": 0.8, "bend": 0.6, "sway": 0.8, "look": 3, "nod": 2, "knee": 1}
_WANDER |= {"x": 0.012, "y": 0.012, "z": 0.012, "elbow": 1.5, "swivel": 1.5, "roll": 2, "wrist": 2}


class Actor:
    """A simulated person. `seed` chooses the person, and `take` the variation on one occasion."""

    def __init__(self, seed: int, take: int = 0) -> None:
        person = np.random.default_rng([seed, 0])
        self.rng = np.random.default_rng([seed, 1, take])
        self.now = 0.0
        self._seed = seed
        self._body = BodyModel.draw(person)
        self._slowness = person.uniform(0.8, 1.25)
        self._habits: dict[str, Array] = {}
        self._pose = dict.fromkeys(CONTROLS, 0.0)
        self._moves: list[tuple[float, float, list[int], list[float]]] = []
        self.raised: dict[str, Arm] = {}  # the arms that are not at rest
        self._pose |= self._arms(REST, SIDES) | {"heading": self.rng.uniform(-180, 180)}
        self._first = np.array(list(self._pose.values()))
        self._first += [person.normal(0, 2 * _wander(control)) for control in CONTROLS]

    def wait(self, shortest: float, longest: float) -> None:
        self.now += self.rng.uniform(shortest, longest)

    def move(self, seconds: float, targets: Mapping[str, float], blend: float = 0.0) -> None:
        """Take controls to `targets`. The next move begins with the share `blend` still to go."""
        seconds *= self._slowness * self.rng.uniform(0.9, 1.1)
        changes = [target - self._pose[control] for control, target in targets.items()]
        self._moves.append((self.now, seconds, list(map(CONTROLS.index, targets)), changes))
        self._pose |= targets
        self.now += seconds * (1 - blend)

    def reach(
        self, seconds: float, arm: Arm, sides: Sequence[str], blend: float = 0.0, **trunk: float
    ) -> None:
        self.move(seconds, self._arms(arm, sides) | trunk, blend)

    def turn(self, degrees: float, seconds: float) -> None:
        """Begin to turn, while other moves go on."""
        self.move(seconds, {"heading": self._pose["heading"] + degrees}, blend=1.0)

    def rotations(self, t: Array, sensors: Sequence[str]) -> Array:
        """What the suit reports at the evenly spaced times `t`: (N, sensors, 4)."""
        steps = np.zeros((len(t), len(CONTROLS)))
        for start, seconds, columns, changes in self._moves:
            first, last = np.searchsorted(t, (start, start + seconds))
            s = np.clip((t[first : last + 1] - start) / seconds, 0, 1)
            done = s**3 * (10 - 15 * s + 6 * s**2)
            steps[first : last + 1, columns] += np.outer(np.diff(done, prepend=0), changes)
        values = self._first + steps.cumsum(axis=0)
        values += self._drift(t, len(CONTROLS), 0.4) * list(map(_wander, CONTROLS))
        segments = self._body.rotations(dict(zip(CONTROLS, values.T, strict=True)))
        return self._measured(t, np.stack([segments[name] for name in sensors], axis=1))

    def _arms(self, arm: Arm, sides: Sequence[str]) -> dict[str, float]:
        targets: dict[str, float] = {}
        for side in sides:
            if (key := f"{side} {arm}") not in self._habits:
                person = np.random.default_rng([self._seed, 2, zlib.crc32(key.encode())])
                self._habits[key] = person.normal(arm, _HABIT)
            made = Arm(*self.rng.normal(self._habits[key], _SLIP).tolist())
            targets |= {f"{side}_{name}": value for name, value in self._body.reach(made).items()}
            self.raised[side] = arm
            if arm is REST:
                del self.raised[side]
        return targets

    def _drift(self, t: Array, count: int, fastest_hz: float) -> Array:
        """(N, count) smooth noise with a standard deviation of 1."""
        hertz = self.rng.uniform(0.1, 1, (count, 3)) * fastest_hz
        phases = t[:, None, None] * hertz + self.rng.random((count, 3))
        return np.sin((2 * np.pi * phases).astype(np.float32)).sum(axis=-1) / 1.5**0.5

    def _measured(self, t: Array, true: Array) -> Array:
        """Sensors sit a little askew, drift in heading, jitter, and report q or -q."""
        rng, sensors = self.rng, true.shape[1]
        askew = rng.normal(0, 2, (sensors, 3))
        jitter = rng.normal(0, rng.uniform(0.05, 0.25), (len(t), sensors, 3))
        drift = about((0, 0, 1), np.radians(1.5 * self._drift(t, sensors, 0.03)))
        measured = multiply(multiply(drift, true), from_rotation_vector(np.radians(askew + jitter)))
        flips = rng.random((len(t), sensors, 1)) < rng.choice([0, 0.002, 0.02])
        return measured * np.where(
            (flips.cumsum(0) + rng.integers(2, size=(sensors, 1))) % 2, -1, 1
        )


def _wander(control: str) -> float:
    return _WANDER.get(control.rpartition("_")[2], 0.0)
