"""Skeletons, and the forward kinematics that gives a suit its joint positions.

A skeleton stands in a T-pose that faces +X, with its left towards +Y, when every rotation is the
identity. Whichever segment is its root, positions are measured from the hips, and the stretch
between two joints turns with the segment that is nearer the hips.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from streamrec.body import quaternions
from streamrec.body.names import canonical_names
from streamrec.errors import StreamrecError
from streamrec.frames import Floats

SKELETONS = ("humanoid", "igs180")
_TRUNK = ("hips", "spine", "chest", "upper_chest")


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Segments by canonical name, parents first. `rest` (J, 3) has their starts in the T-pose."""

    name: str
    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the root
    rest: Floats

    @property
    def offsets(self) -> Floats:
        """(J, 3): each joint from its parent in the T-pose; for the root, from the floor."""
        parents = np.array(self.parents)
        return self.rest - self.rest[parents] * (parents >= 0)[:, None]

    def reach(self, sensors: Sequence[str], joint: str) -> Floats:
        """(S, 3) such that `joint`, from the hips, is at the sum over sensors of R[s] @ reach[s].

        A segment without a sensor turns with the nearest one towards the hips that has one, or
        failing that with the lowest sensor on the trunk. With neither, it counts for nothing.
        """
        if joint not in self.names:
            raise StreamrecError(f"the {self.name} skeleton has no joint {joint!r}")
        worn = {name: sensor for sensor, name in enumerate(canonical_names(sensors))}
        chain = self._chains[self.names.index(joint)]
        reach = np.zeros((len(sensors), 3), np.float32)
        sensor = next((worn[name] for name in _TRUNK if name in worn), None)
        for inner, outer in pairwise(chain):
            sensor = worn.get(self.names[inner], sensor)
            if sensor is not None:
                reach[sensor] += self.rest[outer] - self.rest[inner]
        return reach

    def positions(self, rotations: ArrayLike, sensors: Sequence[str]) -> Floats:
        """(..., J, 3) from the hips, in the order of `names`, for global rotations (..., S, 4).

        A sensor that is not tracked makes NaN of just the joints that depend on it.
        """
        reaches = np.stack([self.reach(sensors, joint) for joint in self.names])
        turns = quaternions.to_matrix(quaternions.normalise(np.asarray(rotations, np.float32)))
        lost = np.isnan(turns).any(axis=(-1, -2))
        positions: Floats = np.einsum(
            "...sab,jsb->...ja", np.nan_to_num(turns), reaches, optimize=True
        )
        positions[np.matmul(lost, reaches.any(axis=-1).T)] = np.nan
        return positions

    @cached_property
    def _chains(self) -> dict[int, list[int]]:
        """For each joint, the joints from the hips to it."""
        hips = self.names.index("hips")
        chains, waiting = {hips: [hips]}, [hips]
        for joint in waiting:
            children = [child for child, parent in enumerate(self.parents) if parent == joint]
            for neighbour in (self.parents[joint], *children):
                if neighbour >= 0 and neighbour not in chains:
                    chains[neighbour] = [*chains[joint], neighbour]
                    waiting.append(neighbour)
        return chains


@cache
def load_skeleton(name: str) -> Skeleton:
    if name not in SKELETONS:
        raise StreamrecError(f"unknown skeleton {name!r}: use {' or '.join(SKELETONS)}")
    text = (files("streamrec_models") / "skeletons" / f"{name}.toml").read_text("utf-8")
    segments = tomllib.loads(text)["segments"]
    names = tuple(segments)
    parents = tuple(names.index(s["parent"]) if "parent" in s else -1 for s in segments.values())
    rest = np.array([segment["at"] for segment in segments.values()], np.float32)
    rest.flags.writeable = False
    return Skeleton(name, names, parents, rest)
