"""The scorer, its features and the stream's engagement, each against a slow, obvious twin."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from puppet import Puppet, clips, taught
from streamrec import Example, train
from streamrec.kernels import engagement, templates
from streamrec.kernels.algebra import f32
from streamrec.kernels.features import Features
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.scorer import DEPTH, score
from streamrec.recognition import stages, weights
from streamrec.recognition.candidates import candidates_in, score_segments
from streamrec.recognition.clips import clip_of
from streamrec.recording import IGNORE
from tools.scorer.trees import export


def test_the_exported_trees_equal_scikit_learn():
    random = np.random.default_rng(0)
    x = random.integers(20, size=(600, 5)).astype(f32)
    y = x[:, 0] * x[:, 1] + random.normal(0, 30, len(x)) > 90
    forest = HistGradientBoostingClassifier(max_iter=12, max_depth=DEPTH, min_samples_leaf=60)
    scorer = export(forest.fit(x, y))
    found = [score(scorer, row) for row in x[:50]]
    np.testing.assert_allclose(found, forest.decision_function(x[:50]), atol=1e-4)


def test_a_scorer_is_saved_whole_and_a_stream_gives_the_odds_of_its_trees(tmp_path):
    scorer = weights.load_scorer(weights.PATH)
    weights.save_scorer(scorer, tmp_path / "again.npz")
    np.testing.assert_equal(weights.load_scorer(tmp_path / "again.npz"), scorer)
    scored, features = candidates_in(taught("circle", "push"), Puppet().act("push").recording())
    assert features["engaged"][0] == 0
    assert scored["odds"][0] == pytest.approx(score(scorer, features[:1].view(f32)), abs=1e-3)


def plain_dtw(a, b):
    totals = np.full((len(a) + 1, len(b) + 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(len(a), len(b)):
        if abs(i - j) <= templates.BAND:
            before = min(totals[i, j], totals[i, j + 1], totals[i + 1, j])
            totals[i + 1, j + 1] = before + np.square(a[i] - b[j]).sum()
    return np.sqrt(totals[-1, -1] / len(a))


def scored_as(model, recording, label, start=45, end=75):
    """The features of some ticks as a gesture, and their resampled points."""
    clip, variant = clip_of(model, recording, None), model.labels.index(label)
    proposal = np.array([(variant, start, end, 0.25)], stages.PROPOSED)
    (features,) = score_segments(model, clip.ticks.t, clip.rows, proposal).features
    segmenter, bounds = model.parameters.verifier.segmenter, np.array([(0, start, end)])
    return features, stages.points_of(segmenter, 0, model.recipe, clip.rows, bounds), clip.rows


def test_the_distances_equal_plain_dynamic_time_warping():
    model = taught("circle", "push")
    verifier, variant = model.parameters.verifier, model.parameters.variants[0]
    features, points, _ = scored_as(model, Puppet(seed=4).act("spiral").recording(), "circle")
    (outline,) = stages.outlines_of(verifier.segmenter, 0, np.ones(6, f32), points)
    stored = verifier.templates.vectors[:6].reshape(6, -1, templates.VECTORS, templates.SLOTS)
    examples = -stored[:, 0].T[: templates.IGNORED] / 2
    units = 1, 1, np.hypot(variant["size"], model.recipe.least_spread)
    for index, (name, unit) in enumerate(
        zip(("direction", "shape", "posture"), units, strict=True)
    ):
        knots = slice(index * templates.KNOTS, (index + 1) * templates.KNOTS)
        apart = np.array([plain_dtw(outline[knots], own[knots]) for own in examples]) / unit
        assert features[name] == pytest.approx(apart.min(), abs=2e-3)
        assert features[f"mean_{name}"] == pytest.approx(apart[1:].mean(), abs=2e-3)
    box = np.ptp(points[0, :33:2], axis=0)
    boxes = np.linalg.norm(examples[:, -1] - box / np.linalg.norm(box), axis=1)
    assert features["box"] == pytest.approx(boxes.min(), abs=2e-3)


def test_size_pace_and_the_speed_before_are_measured_against_the_examples():
    model = taught("circle", "push")
    usual = scored_as(model, Puppet().act("push").recording(), "push")[0]
    other = Puppet().rest(0.5).move("left").move("push", 2, 0.5).rest().recording()
    changed = scored_as(model, other, "push", 45, 105)[0]
    assert (usual["size"], usual["duration"], usual["speed_earlier"]) == pytest.approx(
        (0, 0, 0), abs=0.25
    )
    assert np.exp(changed["size"] - usual["size"]) == pytest.approx(0.55, abs=0.12)
    assert np.exp(changed["duration"] - usual["duration"]) == pytest.approx(2, abs=0.1)
    assert changed["speed_earlier"] > 1 and usual["detector"] > 0.7 > usual["direction"]


def test_motion_to_ignore_becomes_a_template():
    small = [Puppet(seed=seed).rest().move("push", size=0.5).rest().recording() for seed in (1, 2)]
    model = train([*clips("push"), Example("", small[0], IGNORE)])
    assert scored_as(model, small[1], "push")[0]["ignored"] > 0.5
    assert scored_as(model, Puppet().act("push").recording(), "push")[0]["ignored"] < 0.5
    assert scored_as(taught("push"), small[1], "push")[0]["ignored"] < 0.01


def test_every_feature_that_the_scorer_is_given_is_used_by_it():
    assert set(weights.load_scorer(weights.PATH).features) == set(range(len(Features._fields)))


def test_engagement_comes_from_earlier_candidates_alone_and_fades():
    recipe = Recipe(rate=50)
    (state,) = np.zeros(1, engagement.ENGAGEMENT).view(np.recarray)
    assert engagement.level_at(state, 100, recipe) == 0
    engagement.remember(state, f32(np.log(4)), 150)
    assert engagement.level_at(state, 110, recipe) == 0  # another reading of the same motion
    assert engagement.level_at(state, 150, recipe) == pytest.approx(0.8)
    engagement.remember(state, f32(-9), 200)
    later = 150 + int(recipe.engaged_s * 50)
    assert engagement.level_at(state, later, recipe) == pytest.approx(0.8 / np.e, rel=1e-4)


@pytest.mark.parametrize("level", [0, 0.3, 1])
def test_engagement_mixes_the_odds(level):
    mixed = np.exp(engagement.mixed(f32(np.log(0.1)), f32(np.log(2)), f32(level)))
    assert mixed == pytest.approx((1 - level) * 0.1 + level * 2, rel=1e-4)
