import numpy as np
import pytest

from streamrec.body.resemblance import ExamplePostures
from streamrec.body.skeleton import load_skeleton
from streamrec.body.stature import BodyGeometry, misfit
from streamrec.frames import Layout
from streamrec.recording import Recording
from streamrec.simulation import perform


def bodies(seed, kind):
    suit = perform(["me see", "claps", "sway"], seed=seed).recording
    if kind == "sensors":
        return suit
    body = load_skeleton("igs180")
    positions = body.positions(suit.rotations, suit.layout.sensors)
    return Recording.of(suit.t, Layout(body.names), positions)


def frames(recording):
    return [recording.between(t, t + 0.01) for t in recording.t[::40]]


@pytest.mark.parametrize("kind", ["joints", "sensors"])
def test_another_performer_fits_but_not_in_another_order(kind):
    taught, other = bodies(1, kind), bodies(2, kind)
    postures, parts = ExamplePostures.of([taught], taught.layout), other.layout.parts
    assert not any(postures.jumbled(f) or postures.up(f) != "z" for f in frames(other))
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(parts)
        values = other.values.reshape(len(other.t), parts, -1)[:, order].reshape(len(other.t), -1)
        assert (
            np.mean([*map(postures.jumbled, frames(Recording(other.t, values, other.layout)))])
            > 0.9
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["joints", "sensors"])
@pytest.mark.parametrize("share", [0.1, 0.8, 1])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 0, 1, 3e38, 1e-40])
def test_bad_numbers_raise_nothing(kind, share, bad):
    good = bodies(1, kind).between(0, 2)
    values = np.where(np.random.default_rng(0).random(good.values.shape) < share, bad, good.values)
    spoilt = Recording(good.t, values.astype(np.float32), good.layout)
    for taught, sent in ((good, spoilt), (spoilt, good), (spoilt, spoilt)):
        with np.errstate(all="ignore"):
            postures = ExamplePostures.of([taught], good.layout)
            assert postures.jumbled(sent) in (True, False) and postures.up(sent)
            if kind == "joints":
                misfit(BodyGeometry.of(sent), BodyGeometry.of(taught))
