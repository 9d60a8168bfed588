"""Rates by the hour, sentences and curves, on simulated performers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

from browsing import chromium, look, opened
from streamrec.errors import StreamrecError
from streamrec.evaluation.coverage import CoverageRecognizer
from streamrec.evaluation.rates import most_events, rate_of, upper_bound
from streamrec.evaluation.report import write_report
from streamrec.evaluation.trials import evaluate, trained_on
from streamrec.events import Event
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Example, Recording
from streamrec.simulation import perform

ODD = '</svg><img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def lively():
    return perform(["claps", "me see me left", "fidget", "stop", "right", "walk"], 1)


@pytest.fixture(scope="module")
def mixed(lively):
    """Background in which gestures happen by accident, and a labelled stream."""
    return [Example("background", lively.recording), perform(["claps", "stop"], 2).example()]


def background_of(model, recording):
    return evaluate(model, [Example("", recording)]).figures


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_the_bound_is_the_exact_one_sided_poisson_bound(count):
    rate = rate_of(count, 2.0)
    assert rate.per_hour == count / 2
    assert poisson.cdf(count, rate.upper_95 * 2) == pytest.approx(0.05)
    assert most_events(upper_bound(count) + 1e-6, 1) == count
    assert most_events(upper_bound(count) - 1e-6, 1) == count - 1


@pytest.mark.parametrize("sensitivity", [0.02, 0.5, 0.95])
def test_watching_gives_the_events_of_a_plain_run(demo_model, lively, sensitivity):
    whole = lively.recording
    kept = (whole.t < 9) | (whole.t > 10)
    recording = Recording(whole.t[kept], whole.values[kept], whole.layout)
    plain, watcher = Recognizer(demo_model), CoverageRecognizer(demo_model)
    for recognizer in (plain, watcher):
        recognizer.set_sensitivity(sensitivity)
    events = [item for item in plain.run(recording) if isinstance(item, Event)]
    assert events and watcher.run_with_coverage(recording)[0] == events


def test_background_is_rated_apart_and_at_every_level(demo_model, mixed):
    alone, both = (evaluate(demo_model, examples).figures for examples in (mixed[:1], mixed))
    events = [e for e in Recognizer(demo_model).run(mixed[0].recording) if isinstance(e, Event)]
    for level, section in enumerate((alone.l1, alone.l2, alone.l3), 1):
        rates = section.false_events.background
        assert rates.overall.count == sum(event.level == level for event in events) > 0
        assert rates.overall.count == sum(rate.count for rate in rates.labels.values())
        assert rates.overall.hours == pytest.approx(section.minutes / 60)
        assert section.false_events.labelled is None
    assert both.l1.false_events.background == alone.l1.false_events.background
    assert both.l1.false_events.labelled.overall.count == 0
    silent = alone.l2.false_events.background.labels["wear_scarf"]
    assert silent.count == 0 and silent.upper_95 == pytest.approx(2.9957 / silent.hours, 1e-4)


def test_hours_leave_out_gaps_and_untracked_time(demo_model):
    whole = perform(["sway", "walk"] * 16, 4).recording.between(0, 60)
    t, values = whole.t + 1000 * (whole.t > 10), whole.values.copy()
    broken = Recording(t, values, whole.layout)
    values[(whole.t > 20) & (whole.t < 30)] = np.nan
    arm = [i for i, name in enumerate(whole.layout.sensors) if name.startswith("right_")]
    broken.rotations[np.ix_(whole.t > 40, arm)] = np.nan
    figures = background_of(demo_model, broken)
    gestures, patterns = (s.false_events.background for s in (figures.l1, figures.l2))
    rates = gestures.overall, gestures.labels["swing_left"], gestures.labels["swing_right"]
    rates += patterns.labels["left"], patterns.labels["right"]
    assert [3600 * rate.hours for rate in rates] == pytest.approx([50, 50, 30, 50, 30], abs=1)
    assert figures.l1.minutes == pytest.approx(1060 / 60)

    blank = background_of(demo_model, replace(whole, values=whole.values * np.nan))
    assert blank.l1.false_events.background.overall == rate_of(0, 0)
    assert rate_of(0, 0).upper_95 is None


def test_sentences_are_scored_unless_a_word_is_spoken(demo_model):
    made = perform(["me see me", "claps", "he claps"], 5)
    spans = tuple({*made.motions, *made.patterns, *made.sentences})
    figures = evaluate(demo_model, [Example("", made.recording, spans=spans)]).figures
    assert {name: score.found for name, score in figures.l3.gestures.items()} == {
        "me see me": 1,
        "claps": 1,
    }
    assert figures.l3.overall.f1 == 1
    assert figures.notes == ["Recordings hold no speech, so these are not scored: he claps."]


def test_the_motions_of_a_labelled_sentence_are_in_no_rate(demo_model):
    made = perform(["me see me"], 5)
    figures = evaluate(demo_model, [Example("", made.recording, spans=made.sentences)]).figures
    assert figures.l3.overall.found == 1
    assert figures.l1.false_events.background is figures.l1.false_events.labelled is None


def test_curves_are_exact_today_and_near_elsewhere(demo_model, mixed):
    own = {"clap": 0.33}
    figures = evaluate(demo_model, mixed, gesture_sensitivity=own, curves=True).figures
    plain = evaluate(demo_model, mixed, gesture_sensitivity=own).figures
    assert figures.l1 == plain.l1 and plain.curves is None
    for label, curve in figures.curves.items():
        rate, score = plain.l1.false_events.background.labels[label], plain.l1.gestures.get(label)
        assert curve.current in curve.points and curve.current.sensitivity == own.get(label, 0.5)
        assert (curve.current.false_events, curve.hours) == (rate.count, rate.hours)
        assert curve.current.missed == (score.made - score.found if score else 0)
    for label in ("clap", "palm_left"):  # a movement and a pose
        points = figures.curves[label].points
        assert points[0].false_events < points[-1].false_events
        for point in points[::3]:
            real = evaluate(demo_model, mixed, gesture_sensitivity={label: point.sensitivity})
            l1 = real.figures.l1
            assert abs(l1.gestures[label].made - l1.gestures[label].found - point.missed) <= 1
            assert abs(l1.false_events.background.labels[label].count - point.false_events) <= 1


def test_a_sensitivity_for_an_unknown_gesture_is_refused(demo_model, mixed):
    with pytest.raises(StreamrecError, match="did you mean 'clap'"):
        evaluate(demo_model, mixed, gesture_sensitivity={"clapp": 0.2})


def test_the_models_own_examples_are_known_under_any_name(demo_model, mixed):
    own = replace(demo_model.examples()[0], name="renamed")
    assert "trained on 1 of these 3" in trained_on(demo_model, [own, *mixed])[0]
    assert trained_on(demo_model, mixed) == []


@pytest.mark.slow
def test_the_report_draws_a_curve_for_each_gesture(demo_model, mixed, tmp_path):
    outcomes = evaluate(demo_model, mixed, curves=True)
    figures = outcomes.figures
    curve = figures.curves[ODD] = figures.curves.pop("clap")
    write_report(outcomes, figures, "", tmp_path / "report.html")
    with chromium() as browser, opened(browser, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator(".curves .current").count() == len(demo_model.labels)
        assert page.locator("img").count() == 0
        caption = page.locator(".curves figcaption", has_text=ODD).inner_text()
        assert f"At 0.5: {curve.current.missed} of {curve.made} missed" in caption
        look(page, "curves")
