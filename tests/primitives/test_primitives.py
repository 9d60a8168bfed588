from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from streamrec import primitives
from streamrec.errors import StreamrecError
from streamrec.kernels import primitives as kernels
from streamrec.primitives import SHAPES, labels, make_parser, parse, symbols, take_finished, tune

RATE = 50
U = np.linspace(0, 1, 150)


def coil(turns, height, radius=0.15):
    angle = 2 * np.pi * turns * U
    return np.c_[radius * np.cos(angle), radius * np.sin(angle), height * U]


def polygon(*corners):
    ease = (1 - np.cos(np.linspace(0, np.pi, 35)))[:, None] / 2
    return np.concatenate([a + ease * (b - a) for a, b in pairwise(np.array(corners, float))])


def rested(path, frames=30):
    return np.pad(path, ((frames, frames), (0, 0)), "edge")


def wander(seed):
    """Smooth movement with straight, flat and twisted stretches, and no rest."""
    rng = np.random.default_rng(seed)
    frame, heading, path = Rotation.identity(), [0.012, 0, 0], [np.zeros(3)]
    for _ in range(10):
        bend, twist = rng.choice([0, 1, 1]) * rng.uniform(0.05, 0.12), rng.choice([-0.1, 0, 0.1])
        for _ in range(40):
            frame *= Rotation.from_rotvec([twist, 0, bend])
            path.append(path[-1] + frame.apply(heading))
    return (path + rng.normal(0, 0.0003, (401, 3))).astype(np.float32)


def shapes(path):
    return [primitive.shape for primitive in parse(path, RATE)]


def smoothed(path, cutoff, lag):
    """Rauch, Tung and Striebel's smoother, run afresh on each prefix, from a long rest."""
    move, push = np.array([[1.0, 1], [0, 1]]), np.array([0.5, 1]) * (2 * np.pi * cutoff / RATE) ** 2
    mean, covariance, steps = np.array([path[0], np.zeros(3)]), np.eye(2), []
    for point in np.pad(path, ((300, 0), (0, 0)), "edge"):
        before, prior = move @ mean, move @ covariance @ move.T + np.outer(push, push)
        back, gain = covariance @ move.T @ np.linalg.inv(prior), prior[:, 0] / (prior[0, 0] + 1)
        steps.append((mean, before, back))
        mean = before + np.outer(gain, point - before[0])
        covariance = prior - np.outer(gain, prior[0])
        estimate = mean
        for earlier, predicted, weight in steps[: -lag - 1 : -1]:
            estimate = earlier + weight @ (estimate - predicted)
        if len(steps) > 300 + lag:
            yield estimate[0]


def paper_labels(p, line_limit, plane_limit):
    """Algorithms 1 to 3 over a whole trajectory, with the volume of unit steps."""
    n, label = len(p), ["0"] * len(p)
    size = [np.linalg.norm(b - a) for a, b in pairwise(p)]
    for t in range(1, n - 1):
        if 1 - (p[t] - p[t - 1]) @ (p[t + 1] - p[t]) / (size[t - 1] * size[t]) < line_limit:
            label[t] = "A"
    for t in range(1, n - 2):
        if label[t] == label[t + 1] == "0":
            volume = np.linalg.det(np.c_[p[[t, t - 1, t + 1, t + 2]], np.ones(4)])
            right = np.cross(p[t] - p[t - 1], p[t + 1] - p[t]) @ (p[t + 2] - p[t + 1]) > 0
            flat = abs(volume) / np.prod(size[t - 1 : t + 2]) < plane_limit
            label[t] = label[t + 1] = "B" if flat else "C" if right else "D"
    return [
        "O" if here == "0" or after not in ("0", here) else here for here, after in pairwise(label)
    ][1:]


@pytest.mark.parametrize("seed", range(8))
def test_incremental_labels_are_those_of_the_whole_trajectory(seed):
    path = wander(seed)
    tuning = tune([path], RATE)._replace(step=np.float32([0.05]))
    points, frames = [path[0].astype(float)], [0]
    for frame, point in enumerate(smoothed(path.astype(float), float(tuning.cutoff[0]), 3)):
        if np.linalg.norm(point - points[-1]) > tuning.step[0]:
            points.append(point)
            frames.append(frame)
    expected = paper_labels(np.array(points), tuning.line_limit[0], tuning.plane_limit[0])[:-2]
    found = labels(path, RATE, tuning)[: len(expected)]
    assert found[:, 0].tolist() == frames[1 : len(expected) + 1]
    assert ["-OABCD"[int(label)] for label in found[:, 1]] == expected
    assert len(set(expected)) >= 3


def test_the_descriptor_holds_curvature_and_torsion_per_step():
    tuning = primitives.default_tuning()
    radius, pitch = 0.1, 0.05
    circle, helix = coil(2, 0, radius), coil(2, 4 * np.pi * pitch, radius)
    for path, expected in ((circle, 1 / radius), (helix, pitch / (radius**2 + pitch**2))):
        values = labels(path, RATE, tuning)[4:-4, 2]
        np.testing.assert_allclose(values / tuning.step, expected, rtol=0.06)


@pytest.mark.parametrize("noise", [0, 0.001])
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (U[:, None] * [0.3, 0.1, 0.2], ["line"]),
        (coil(1, 0), ["arc"]),
        (coil(0.25, 0, 0.6), ["arc"]),
        (coil(2, 0.6), ["right_helix"]),
        (coil(2, 0.3), ["right_helix"]),
        (coil(-3, 0.6, 0.1), ["left_helix"]),
        (polygon((0, 0, 0), (0.4, 0, 0), (0, 0, 0)), ["line"] * 2),
        (polygon((0, 0, 0), (0.4, 0, 0), (0.4, 0.4, 0), (0, 0.4, 0), (0, 0, 0)), ["line"] * 4),
        (np.r_[polygon((0.15, -0.6, 0), (0.15, 0, 0)), coil(1, 0)[::2]], ["line", "arc"]),
    ],
)
def test_ideal_curves(path, expected, noise):
    path = rested(path)
    path = path + np.random.default_rng(0).normal(0, noise, path.shape)
    found = parse(path, RATE)
    assert [primitive.shape for primitive in found] == ["still", *expected, "still"]
    assert [p.start for p in found] == [0, *(p.end for p in found[:-1])]
    assert found[1].start == pytest.approx(0.6, abs=0.25)
    assert found[-1].start == pytest.approx(found[-1].end - 0.6, abs=0.25)
    assert found[-1].end == (len(path) - 1) / RATE


@pytest.mark.parametrize("noise", [0, 1e-4, 0.01])
def test_rest_is_still_whatever_its_noise(noise):
    assert shapes(np.random.default_rng(0).normal(1, noise, (300, 3))) == ["still"]


def test_a_kink_is_too_short_to_be_a_primitive():
    path = U[:, None] * [1, 0, 0]
    path[:, 1] = 0.03 * np.exp(-(((U - 0.5) / 0.06) ** 2))
    tuning = tune([path], RATE)
    assert (labels(path, RATE, tuning)[:, 1] != SHAPES.index("line")).any()
    assert shapes(path) == ["line"]


@pytest.mark.parametrize("seed", range(5))
def test_place_view_and_size_make_no_difference(seed):
    path, rng = wander(seed).astype(float), np.random.default_rng(seed)
    scale = 10 ** rng.uniform(-3, 3)
    other = scale * (Rotation.random(random_state=seed).apply(path) + rng.normal(0, 3, 3))
    assert parse(other, RATE) == parse(path, RATE)
    own = [symbols(p, RATE, tuning=tune([p], RATE)) for p in (path, other)]
    np.testing.assert_array_equal(*own)


def test_a_mirror_swaps_the_helices_and_reversal_does_not():
    assert shapes(coil(2, 0.6) * [1, -1, 1]) == ["left_helix"]
    assert shapes(coil(2, 0.6)[::-1]) == ["right_helix"]


def test_gaps_split_a_path():
    path = np.r_[U[:, None] * [0.5, 0, 0], np.full((50, 3), np.nan), coil(1, 0)]
    assert parse(path, RATE) == [("line", 0, 2.98), ("arc", 4, 6.98)]


def test_tiny_paths_and_bad_arguments():
    assert parse(np.empty((0, 3)), RATE) == parse([[0, 0, 0]], RATE) == []
    assert shapes([[0, 0, 0]] * 2) == ["still"]
    assert tune([], RATE).step == tune([np.zeros((1, 3))], RATE).step
    for call in (lambda: parse([1, 2, 3], RATE), lambda: parse(coil(1, 0), 0)):
        with pytest.raises(StreamrecError):
            call()
    with pytest.raises(StreamrecError, match="beta"):
        tune([coil(1, 0)], RATE, beta=0)


@pytest.mark.parametrize("beta", [1, 3, 5])
def test_tuning_fills_every_sub_primitive(beta):
    paths = [rested(wander(seed)) for seed in range(6)]
    tuning = tune(paths, RATE, beta)
    used = np.concatenate([symbols(path, RATE, beta, tuning) for path in paths])
    assert set(used) == set(range(primitives.symbol_count(beta)))
    assert all(values.dtype == np.float32 and np.isfinite(values).all() for values in tuning)


def test_live_tracks_are_independent_and_match_the_library_call():
    paths = np.stack([rested(wander(1)), rested(wander(2) * 2)], axis=1)
    tuning = tune([paths], RATE)
    parser = make_parser(2, RATE, tuning=tuning)
    live, finished = [], [[], []]
    for frame, points in enumerate(paths.astype(np.float32)):
        if kernels.parse_points(parser, points[None]):
            for track, shape, start, end in take_finished(parser):
                finished[track].append((shape, (frame - start) / RATE, (frame - end) / RATE))
        live.append(parser.tracks[:, kernels.SYMBOL].tolist())
    np.testing.assert_array_equal(live, symbols(paths, RATE, tuning=tuning))
    for track in range(2):
        assert finished[track] == parse(paths[:, track], RATE, tuning.track(track))[:-1]


def test_shapes_drawn_in_the_air(shared):
    data = np.load(shared / "datasets" / "fingertip.npz")
    paths = np.split(data["positions"][:, 0], data["offsets"][1:-1])
    seconds = {label: Counter() for label in data["seg_label"]}
    for label, index in zip(data["seg_label"], data["seg_recording"], strict=True):
        for shape, start, end in parse(paths[index], 60):
            seconds[label][shape] += (end - start) * (shape != "still")
    for label in ("left-swipe", "v", "caret", "x", "rectangle", "triangle"):
        assert seconds[label]["line"] > 0.7 * seconds[label].total(), label
    for label in ("circle", "arc3Dleft", "arc3Dright"):
        assert seconds[label]["arc"] > 0.6 * seconds[label].total(), label
    spiral = seconds["spiral"]
    assert spiral["left_helix"] + spiral["right_helix"] > 0.5 * spiral.total()


def test_the_example_in_the_docs(capsys):
    page = (Path(__file__).parents[2] / "docs/reference" / "primitives.md").read_text("utf-8")
    example = page.split("```python")[1].split("```")[0]
    exec(example)
    assert capsys.readouterr().out == example.split("# ")[1]
