"""The scorer's learnt weights, which are one file for all models."""

import functools
from pathlib import Path

import numpy as np

from streamrec.kernels.features import Features
from streamrec.kernels.scorer import Scorer

PATH = Path(__file__).with_name("scorer.npz")


@functools.cache
def load_scorer(path: Path) -> Scorer:
    """Read a scorer. The file names its features, so their order in `Features` may change."""
    with np.load(path) as file:
        indices = np.array([Features._fields.index(name) for name in file["names"]], np.uint8)
        return Scorer(indices[file["features"]], file["thresholds"], file["leaves"])


def save_scorer(scorer: Scorer, path: Path) -> None:
    """Write a scorer whose features are numbered as in `Features`."""
    used, features = np.unique(scorer.features, return_inverse=True)
    arrays = scorer._replace(features=features.astype(np.uint8))._asdict()
    np.savez_compressed(path, names=np.array(Features._fields)[used], **arrays)
