"""The blocks of memory that the compiled pipeline runs on: one for a model, and one a stream."""

from weakref import WeakKeyDictionary

import numpy as np

from streamrec.conditioning import make_conditioner
from streamrec.kernels import blocks, chains, posture
from streamrec.kernels.algebra import NEVER, f32
from streamrec.kernels.arbiter import CANDIDATE
from streamrec.kernels.blocks import Block
from streamrec.kernels.engagement import ENGAGEMENT
from streamrec.kernels.features import Features
from streamrec.kernels.pipeline import COUNTERS, SCORED, Shared, StreamState
from streamrec.kernels.verifier import EARLIER
from streamrec.recognition import weights
from streamrec.recognition.trained import Trained

KEPT = 0.75  # of the greatest age of a path. The slowest are scored without their very beginning

_blocks: WeakKeyDictionary[Trained, Block] = WeakKeyDictionary()


def model_block(model: Trained) -> Block:
    """Return the model's parameters and the scorer as the block that all its streams share."""
    if model not in _blocks:
        _blocks[model] = blocks.pack(Shared(model.parameters, weights.load_scorer(weights.PATH)))[0]
    return _blocks[model]


def new_state(model: Trained, ticks: int = 0, log: int = 0) -> tuple[Block, StreamState]:
    """Return the block of a stream that has seen nothing and announces nothing, and views of it.

    It remembers at least `ticks` rows. With `log`, it logs every candidate with its features, and
    has room for so many of them.
    """
    p, layout, variants = model.parameters, model.layout, len(model.parameters.variants)
    oldest = KEPT * p.chains.states[chains.OLDEST].max(initial=0)
    usual = (p.variants["seconds"].max() + EARLIER * model.recipe.onset_s) * model.rate
    ticks = int(max(ticks, oldest, usual)) + 2
    candidates = np.zeros(variants, CANDIDATE)
    candidates["threshold"], candidates["belief"] = NEVER, -NEVER
    candidates["floor"] = -NEVER if log else NEVER
    state = StreamState(
        counters=np.zeros(1, COUNTERS),
        candidates=candidates,
        engagement=np.zeros(1, ENGAGEMENT),
        rows=np.zeros((ticks, p.posture.slots["column"].max() + 3), f32),
        times=np.zeros(ticks),
        values=np.zeros(layout.width, f32),
        valid=np.zeros(layout.parts, np.uint8),
        posture=posture.new_memory(p.posture),
        activity=np.zeros((len(model.labels) + 1, 2), f32),
        log=np.zeros(log + variants, SCORED),
        log_features=np.zeros((log + variants if log else 0, len(Features._fields)), f32),
        conditioner=make_conditioner(layout, model.rate, profile=model.profile),
        paths=chains.new_paths(p.chains, variants),
    )
    return blocks.pack(state)
