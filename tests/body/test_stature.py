import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from exports import Y_UP, body_motion
from streamrec.body.stature import BodyGeometry, misfit
from streamrec.frames import Layout
from streamrec.recording import Recording

PLACES = body_motion()[1]
STANDING = np.stack(list(PLACES.values()), axis=1)
AT_ORIGIN = STANDING - (2, -3, 0)
WAND = np.linspace((0, 0, 1), (0.5, 0.2, 1.4), 40)[:, None]


def stature(positions, joints=tuple(PLACES)):
    return BodyGeometry.of(Recording.of(np.arange(40) / 20, Layout(joints), positions))


def turned(positions, turn):
    return positions @ turn.as_matrix().T


@pytest.mark.parametrize(
    ("scale", "finding"),
    [
        (1, ("m", True)),
        (0.45, ("m", True)),
        (100, ("cm", True)),
        (620, ("mm", True)),
        (1 / 0.0254, ("in", True)),
        (300, ("cm", False)),
    ],
)
def test_unit(scale, finding):
    assert stature(STANDING * scale).unit() == finding


def test_without_bones_only_an_impossible_size_counts():
    assert stature(WAND, ("wand",)).unit() == ("m", True)
    assert stature(WAND * 1000, ("wand",)).unit() == ("mm", False)


def test_up_axis():
    assert stature(STANDING).up() == ("z", True)
    assert stature(turned(STANDING, Y_UP)).up() == ("y", True)
    assert stature(STANDING * (1, -1, -1)).up() == ("-z", True)
    camera = np.add(turned(AT_ORIGIN, Y_UP), (0, -1, 2.5))
    assert stature(camera).up() == ("y", True)


@pytest.mark.parametrize("heading", range(0, 360, 45))
def test_people_lie_down(heading):
    lying = np.stack(list(body_motion(lean=-np.pi / 2)[1].values()), axis=1)
    assert stature(turned(lying, Rotation.from_euler("z", heading, True))).up() == ("z", True)


def test_someone_who_gets_down_on_the_floor_in_a_world_with_y_up():
    lying = np.stack(list(body_motion(lean=-np.pi / 2)[1].values()), axis=1)
    both = np.vstack([STANDING[:20], lying[20:]])
    both[..., 2] -= both[..., 2].min(axis=1, keepdims=True)
    assert stature(turned(both, Y_UP)).up() == ("y", True)


def test_where_either_floor_fits_nothing_is_sure():
    either = turned(AT_ORIGIN, Y_UP)
    either[..., 2] -= either[..., 2].min(axis=1, keepdims=True)
    assert stature(either).up() == ("y", False)
    assert stature(either).up(stated=False) == ("y", True)


def test_a_stream_against_examples():
    examples = stature(STANDING)
    assert misfit(stature(STANDING * 0.62), examples) is None
    found = misfit(stature(turned(STANDING, Y_UP) * 1000), examples)
    assert found[:3] == ("mm", "y", True)
    np.testing.assert_allclose(
        found.axes.positions(turned(STANDING, Y_UP) * 1000), STANDING, atol=1e-5
    )
    assert misfit(stature(STANDING * 1000), stature(STANDING * 1000)) is None
    assert misfit(stature(STANDING), stature(STANDING * 1000)).unit == "1000"
    assert misfit(stature(STANDING * np.nan), examples) is None
    assert misfit(stature(WAND * 1000, ("a",)), stature(WAND, ("a",)))[:3] == ("mm", "z", False)
