"""Each compiled stage against a slow, obvious twin."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from scipy.spatial.transform import Rotation
from sklearn.svm import SVC

from puppet import Puppet, taught, usual_model
from streamrec.conditioning import condition
from streamrec.kernels import chains, segment, window
from streamrec.kernels.algebra import LANES, f32
from streamrec.kernels.tables import COLUMN
from streamrec.recognition import stages
from streamrec.recognition.clips import unsmoothed


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rows_of(model, puppet):
    ticks = condition(puppet.recording(), model.layout, model.rate)
    return stages.rows_of(model.parameters.posture, ticks)


def smoothed(values, model):
    result, share = [values[0]], 1 - np.exp(-1 / (model.rate * model.recipe.smoothing_s))
    for value in values[1:]:
        result.append(result[-1] + share * (value - result[-1]))
    return np.array(result)


def test_an_arm_is_its_bones_directions_seen_from_the_heading():
    model, puppet = taught("circle", "push"), Puppet(heading=2.0, place=(3, 1, 0)).act("spiral")
    recording, names = puppet.recording(), ("right_upper_arm", "right_forearm", "right_hand")
    joints = recording.positions[:, [recording.layout.joints.index(name) for name in names]]
    bones = np.diff(joints, axis=1) @ Rotation.from_euler("z", 2.0).as_matrix()
    expected = np.cumsum(bones / np.linalg.norm(bones, axis=2, keepdims=True), axis=1)
    rows, lost = rows_of(model, puppet)
    np.testing.assert_allclose(rows, smoothed(expected.reshape(-1, 6), model), atol=0.01)
    assert not lost.any()


def test_clips_are_named_from_rows_without_their_smoothing(random):
    model, rows = usual_model(), random.normal(size=(40, 3)).astype(f32)
    restored = unsmoothed(np.array(smoothed(rows, model), f32), model.recipe)
    assert restored == pytest.approx(rows, abs=1e-4)


def test_a_suits_arm_is_its_rest_direction_turned_by_each_sensor():
    model, puppet = taught("circle", "push", rig="suit"), Puppet("suit", heading=-1).act("spiral")
    recording, facing = puppet.recording(), Rotation.from_euler("z", -1)
    at = [recording.layout.sensors.index(f"right_{name}") for name in ("upper_arm", "forearm")]
    turns = [Rotation.from_quat(recording.rotations[:, i], scalar_first=True) for i in at]
    expected = np.cumsum([(facing.inv() * turn).apply([0, -1, 0]) for turn in turns], axis=0)
    expected = smoothed(np.hstack(expected), model)
    np.testing.assert_allclose(rows_of(model, puppet)[0][:, :6], expected, atol=0.01)


def test_a_model_describes_only_the_parts_that_its_gestures_use():
    assert set(usual_model().body_parts.values()) == {("right_arm",)}
    assert rows_of(usual_model(), Puppet().rest())[0].shape[1] == 6


def traced(track, columns, rows):
    found = np.empty((chains.MOST_STEPS * len(rows), chains.observed(track["columns"]) + 2), f32)
    return found[: chains.trace(np.array([track]), columns, rows, 3, np.empty(400, f32), found)]


def test_a_track_takes_points_a_step_apart_whatever_the_pace_and_none_at_rest():
    track = np.array([chains.Track(0, 3, 0, 0.1, 1, 0)], chains.TRACK)[0]
    columns = np.array([(k, 0, 1, True) for k in range(3)], COLUMN)
    for ticks in (20, 400):
        turn = np.r_[np.zeros(50), np.linspace(0, 3, ticks), np.full(50, 3)]
        points = traced(track, columns, np.c_[np.cos(turn), np.sin(turn), 0 * turn].astype(f32))
        places = points[:, chains.PLACES : chains.PLACES + 6 : 2]
        np.testing.assert_allclose(np.linalg.norm(np.diff(places, axis=0), axis=1), 0.1, rtol=1e-3)
        assert len(points) in (29, 30)
        assert 50 <= points[:, -1].min() <= points[:, -1].max() < 50 + ticks


def test_proposals_cost_what_a_plain_viterbi_pass_finds():
    model = taught("circle", "push")
    c, r = model.parameters.chains, model.recipe
    rows, lost = rows_of(model, Puppet(seed=3).rest(0.2).move("push").move("circle").rest(0.2))
    proposed = stages.proposals_in(c, 2, model.parameters.recipe, rows, lost)
    least = [np.inf, np.inf]
    for variant, track, first, leave, stop, *_ in c.chains.tolist():
        points = traced(c.tracks[track], c.columns, rows)
        x, own = points[:, :-2], slice(first, stop)
        costs = x @ c.emissions[: x.shape[1], own] + c.symbols[points[:, -2].astype(int), own]
        weights, so_far, entry = c.states[:3, own]
        paths = np.full(stop - first, np.inf)
        for cost in np.minimum(costs, r.most_cost):
            before, paths = paths, paths.copy()
            for s in range(len(paths)):
                ways = [entry[s], before[s] + r.warp_cost]
                ways += [before[s - 1]] * (s > 0)
                ways += [before[s - 2] + r.warp_cost + weights[s - 1] * cost[s]] * (s > 1)
                paths[s] = min(ways) + weights[s] * cost[s]
            means = (paths + r.poor_cost * (so_far[-1] - so_far)) / so_far[-1]
            least[variant] = min(least[variant], means[leave - first :].min())
    found = [proposed["cost"][proposed["variant"] == variant].min() for variant in range(2)]
    assert found == pytest.approx(least, abs=1e-3)


def test_only_the_right_gesture_is_proposed_cheaply_and_with_its_bounds():
    model, puppet = taught("circle", "push"), Puppet(seed=3).act("push", "zigzag", "circle")
    p = model.parameters
    proposed = stages.proposals_in(p.chains, 2, p.recipe, *rows_of(model, puppet))
    cheap = proposed[proposed["cost"] < model.recipe.good_cost]
    assert set(cheap["variant"]) == {0, 1}
    for variant, start, end, _ in cheap.tolist():
        (span,) = [span for span in puppet.spans if span.label == model.labels[variant]]
        assert (start / 30, end / 30) == pytest.approx(span[:2], abs=0.35)


def test_a_segment_is_resampled_by_a_blend_of_arc_length_and_time(random):
    model = taught("circle", "push")
    p, r = model.parameters, model.recipe
    rows = np.cumsum(random.normal(size=(100, 6)), axis=0).astype(f32)
    (points,) = stages.points_of(p.verifier.segmenter, 0, r, rows, np.array([(0, 40, 90)]))
    way = np.r_[0, np.cumsum(np.linalg.norm(np.diff(rows[40:91], axis=0), axis=1))]
    clock = (way / way[-1] + np.linspace(0, 1, 51)) / 2
    expected = [np.interp(np.linspace(0, 1, 33), clock, column) for column in rows[40:91].T]
    np.testing.assert_allclose(points[:33], np.transpose(expected), atol=1e-3)
    np.testing.assert_array_equal(points[33:], rows[[35, 30, 19]])


def test_the_filters_equal_plain_correlations(random):
    g = taught("circle", "push").parameters.verifier.segmenter
    points = np.cumsum(random.normal(size=(1, segment.POINTS, 6)), axis=1)
    (features,), (size,), _ = stages.features_of(g, 0, points, np.ones(1))
    assert size == pytest.approx(np.sqrt(points[0, :33].var(axis=0).sum()), rel=0.1)
    view, columns, path = g.views[0], g.columns[:6], points[0, :33]
    path = path - np.where(columns["placed"], columns["centre"], path.mean(axis=0))
    middles, steps = (path[1:] + path[:-1]) / 2, np.diff(path, axis=0)
    strides, tremor = np.linalg.norm(steps, axis=1, keepdims=True), 0.05 * view["scale"]
    pace = strides.sum() / (strides.sum() + tremor) / np.sqrt(np.mean(strides**1.5))
    shape, velocity = (middles - path.mean(axis=0)) / (size + tremor), pace * steps / strides**0.25
    signals = np.sqrt(6) * np.hstack([middles / view["scale"], shape, velocity]).T
    signals = np.pad(signals, ((0, 0), (3, 3)), "edge").ravel()
    responses = [
        sum(weight * signals[at : at + 32] for at, weight in zip(*taps, strict=True)) - threshold
        for *taps, threshold in g.filters[: view["filters"]].tolist()
    ]
    pooled = (np.maximum(responses, 0) @ g.pools.T).ravel()
    expected = np.r_[np.sqrt(pooled / (pooled.sum() + 0.01)), np.max(responses, axis=1)]
    np.testing.assert_allclose(features[: len(expected)], expected, atol=1e-3)


def windows_of(rows, support=((),), duals=((),), intercept=0):
    own = window.Window(0, 0, 4, 15, 1, 1, vectors=len(duals[0]), intercept=intercept)
    usual = np.linalg.svd(rows - rows.mean(axis=0))[2][0] + 0.2
    return window.Windows(
        np.array([own], window.WINDOW),
        np.array([(k, 0, 1, True) for k in range(4)], COLUMN),
        *(np.ascontiguousarray(a, f32) for a in (usual, support, duals, np.zeros((19, 400)))),
    )


def inputs_of(w, rows, ticks):
    inputs = np.empty((len(ticks), 10), f32)
    window.summarise_all(w, 0, rows, ticks, inputs)
    return inputs


def test_a_window_is_its_mean_and_numpys_first_singular_vector(random):
    rows = np.outer(np.sin(np.arange(16) / 2), [1, 2, 0, -1]) + random.normal(3, 0.1, (16, 4))
    (x,) = inputs_of(windows_of(rows), rows.astype(f32), np.array([15]))
    _, values, vectors = np.linalg.svd(rows - rows.mean(axis=0))
    np.testing.assert_allclose(x[:4], rows.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(x[4:8], values[0] * vectors[0] / 4, atol=0.01)
    assert x[8] == pytest.approx(np.linalg.norm(values[1:]) / 4, abs=0.01)
    still = np.ones((16, 4), f32)
    assert inputs_of(windows_of(rows), still, np.array([15]))[0, 4:] == pytest.approx(0, abs=1e-5)


def test_the_exported_svm_equals_scikit_learn(random):
    rows, ticks = np.cumsum(random.normal(0, 0.1, (300, 4)), axis=0, dtype=f32), np.arange(15, 300)
    x = inputs_of(windows_of(rows), rows, ticks)
    svm = SVC(gamma=1).fit(x, x[:, 0] > np.median(x[:, 0]))
    duals = np.array([np.square(svm.support_vectors_).sum(axis=1), svm.dual_coef_[0]])
    padding = (0, 0), (0, -duals.shape[1] % LANES)
    support, duals = np.pad(-2 * svm.support_vectors_.T, padding), np.pad(duals, padding)
    w = windows_of(rows, support, duals, svm.intercept_[0])
    expected = svm.decision_function(x).clip(-1, 1)
    np.testing.assert_allclose(stages.decisions_of(w, 0, rows, ticks), expected, atol=2e-3)


def test_the_label_filter_equals_hmmlearn_on_every_prefix(random):
    hmm, answers, odds = CategoricalHMM(2), random.integers(2, size=(40, 1)), f32(0)
    hmm.startprob_, hmm.transmat_ = np.full(2, 0.5), np.array([[0.98, 0.02], [0.02, 0.98]])
    hmm.emissionprob_ = np.array([[0.8, 0.2], [0.3, 0.7]])
    for count, (answer,) in enumerate(answers, 1):
        off, on = hmm.emissionprob_[:, answer]
        odds = window.filter_label(odds, f32(np.log(on / off)), f32(0.02))
        expected = hmm.predict_proba(answers[:count])[-1, 1]
        assert 1 / (1 + np.exp(-odds)) == pytest.approx(expected, abs=1e-4)
