"""Each variant's templates: its examples, and the motion to ignore that is most like them."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from streamrec.frames import Floats
from streamrec.kernels.algebra import NEVER, f32
from streamrec.kernels.templates import (
    DISTANCES,
    IGNORED,
    KNOTS,
    SEQUENCES,
    SLOTS,
    VECTORS,
    Templates,
    width_for,
)


def empty_templates(variants: int, columns: int) -> Templates:
    """Return room for the templates of variants whose widest view has so many columns."""
    width = width_for(columns)
    return Templates(
        vectors=np.zeros((width, variants * VECTORS * SLOTS), f32),
        moving=np.zeros((variants, width), f32),
        outline=np.zeros((VECTORS, width), f32),
        work=np.zeros((2, (KNOTS + 1) * SLOTS), f32),
        distances=np.zeros((DISTANCES, SLOTS), f32),
    )


def store_templates(
    templates: Templates, variant: int, moving: Floats, examples: Floats, ignored: Floats
) -> None:
    """Fill a variant's slots from outlines, each (segments, VECTORS, columns).

    If there are more examples than slots, the means of their clusters are stored. Of the motion to
    ignore, what is nearest to the examples is stored.
    """
    chosen, room, columns = examples, IGNORED - 1, examples.shape[2]
    if len(examples) > room:
        groups = fcluster(linkage(_flat(examples), "ward"), room, "maxclust")
        chosen = np.array([examples[groups == group].mean(axis=0) for group in np.unique(groups)])
    own = np.concatenate([examples.mean(axis=0)[None], chosen[np.arange(room) % len(chosen)]])
    outlines = np.concatenate([own, _nearest(ignored, own, SLOTS - IGNORED)])
    slots = templates.vectors.reshape(len(templates.vectors), -1, VECTORS, SLOTS)[:, variant]
    templates.moving[variant, :columns] = moving
    slots[columns] = NEVER  # an empty slot is far from everything
    slots[:columns, :, : len(outlines)] = -2 * outlines.T
    slots[columns, :, : len(outlines)] = np.square(outlines).sum(axis=2).T


def spreads_of(examples: Floats) -> Floats:
    """Return how far an example usually is from the nearest other: in direction, shape and posture.

    With one example, each is zero.
    """
    if len(examples) < 2:
        return np.zeros(SEQUENCES, f32)
    sequences = examples[:, : SEQUENCES * KNOTS].reshape(len(examples), SEQUENCES, -1)
    apart = np.array([cdist(own, own) for own in sequences.swapaxes(0, 1)])
    apart[:, np.eye(len(examples), dtype=bool)] = np.inf
    return np.median(apart.min(axis=2), axis=1).astype(f32) / f32(np.sqrt(KNOTS))


def _flat(outlines: Floats) -> Floats:
    return outlines[:, : SEQUENCES * KNOTS].reshape(len(outlines), -1)


def _nearest(others: Floats, examples: Floats, count: int) -> Floats:
    """Up to `count` of the others that are nearest to the examples, leaving out near copies."""
    if not len(others):
        return others
    flat = _flat(others)
    distances, chosen = cdist(flat, _flat(examples)).min(axis=1), list[int]()
    while len(chosen) < count and np.isfinite(distances.min()):
        chosen.append(best := int(distances.argmin()))
        distances[np.linalg.norm(flat - flat[best], axis=1) <= distances[best] / 2] = np.inf
    return others[chosen]
