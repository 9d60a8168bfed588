"""Counting and showing outcomes that are made up, so that every figure is known."""

import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from streamrec.evaluation import report
from streamrec.evaluation.figures import count
from streamrec.evaluation.matching import match_events
from streamrec.evaluation.outcomes import ClipOutcome, Outcomes, StreamOutcome
from streamrec.evaluation.terminal import as_text
from streamrec.events import Event
from streamrec.frames import Layout
from streamrec.recording import Example, Recording, Span

ODD = '</script><img src=x onerror="alert(1)">$body'
T = np.arange(6001) / 50
CIRCLE = np.stack([np.cos(4 * T), np.sin(4 * T), 0 * T], axis=1) / 4
EXAMPLE = Example(f"{ODD}\x1b[2J.npz", Recording.of(T, Layout((ODD,)), CIRCLE))


@pytest.fixture(scope="module")
def outcomes():
    spans = [Span(1, 3, "wave"), Span(5, 7, "wave"), Span(9, 11, ODD), Span(59, 70, "stop")]
    spans.append(Span(80, 82, "wave"))
    events = [
        Event(1, "", "wave", 1, 3, 3.1, 0.95),
        Event(1, "", "wave", 5, 7, 7.3, 0.95),
        Event(1, "", "wave", 9, 11, 11.1, 0.95),
        Event(1, "", "stop", 59, 59.5, 59.5, 1.0, held=True),
        Event(1, "", ODD, 100, 102, 102, 0.55),
    ]
    clip = Example("clip", EXAMPLE.recording.between(0, 2), "wave")
    return Outcomes(
        [ClipOutcome(clip, "ben", "wave", label, 0.8) for label in ("wave", "wave", "wave", ODD)],
        [StreamOutcome(EXAMPLE, "anna", 1, match_events(events, spans))],
        [ODD],
    )


def test_stream_figures(outcomes):
    section = count(outcomes).l1
    score = section.overall
    assert (score.made, score.found, score.false_alarms, score.f1) == (5, 3, 2, 0.6)
    assert score.false_alarms_a_minute == 1
    assert (score.delay_s, score.pose_delay_s) == pytest.approx((0.2, 0.5))
    assert section.gestures["wave"].precision == pytest.approx(2 / 3)
    assert section.people == {"anna": score}
    assert section.confusion == {
        "wave": {"wave": 2, "": 1},
        ODD: {"wave": 1},
        "stop": {"stop": 1},
        "": {ODD: 1},
    }
    assert [(b.low, b.count, b.right) for b in section.calibration] == [(0.5, 1, 0), (0.9, 4, 0.75)]
    assert section.calibration_error == pytest.approx((0.55 + 4 * (0.9625 - 0.75)) / 5)


def test_clip_figures(outcomes):
    section = count(outcomes).clips
    assert section.overall.recall == 0.75
    assert (section.gestures[ODD].false_alarms, section.gestures[ODD].recall) == (1, None)


def test_text_cannot_command_a_terminal(outcomes):
    text = as_text(count(replace(outcomes, notes=["\x1b[2J"])))
    assert "0.600 F1" in text and "0.750 accuracy" in text and "\x1b" not in text


def written(outcomes, path):
    report.write_report(outcomes, count(outcomes), ODD, path)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, dict(attributes)))
    parser.feed(path.read_text("utf-8"))
    return tags


def test_the_report_is_self_contained_and_text_stays_text(outcomes, tmp_path):
    tags = written(outcomes, tmp_path / "report.html")
    assert [name for name, _ in tags if name in ("script", "img", "link")] == ["script"]
    assert not any({"src", "href"} & set(attributes) for _, attributes in tags)
    paths = [json.loads(a["data-paths"]) for _, a in tags if "data-paths" in a]
    assert paths and all(path[0]["name"] == ODD for path in paths)
    assert all("arc" in [piece["shape"] for piece in path[0]["pieces"]] for path in paths)


@pytest.mark.parametrize(
    ("layout", "values", "drawn"),
    [
        (Layout(channel_names=("a", "b", "c")), CIRCLE, False),
        (Layout(("lost",)), CIRCLE * np.nan, False),
        (Layout(("still",)), CIRCLE * 0, False),
        (Layout(("",)), np.where((T % 1 < 0.3)[:, None], np.nan, CIRCLE), True),
        (Layout(sensors=("imu.1",)), np.insert(CIRCLE, 0, 1, axis=1), True),
        (Layout(sensors=("left_forearm",), skeleton="igs180"), np.insert(CIRCLE, 0, 1, 1), True),
    ],
)
def test_reports_of_any_kind_of_recording(tmp_path, layout, values, drawn):
    clip = Example("clip", Recording(T, values.astype(np.float32), layout).between(0, 2), "a")
    tags = written(Outcomes([ClipOutcome(clip, "", "a", "a", 1.0)]), tmp_path / "report.html")
    assert any("data-paths" in attributes for _, attributes in tags) == drawn


def test_a_very_long_stream_keeps_the_report_small_and_its_mistakes_in(tmp_path):
    recording = Recording.of([0, 1e7], Layout(channel_names=("a",)), channels=[0, 0])
    matching = match_events([], [Span(9e6, 9e6 + 1, "late")])
    outcomes = Outcomes(streams=[StreamOutcome(Example("long", recording), "", 1, matching)])
    tags = written(outcomes, tmp_path / "report.html")
    assert sum(a.get("class") == "timeline" for _, a in tags) == report.MOST_TIMELINE_ROWS
    assert ("g", {"class": "missed"}) in tags


def test_the_report_in_a_browser(outcomes, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    written(outcomes, tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        trouble = []
        for kind in ("pageerror", "console", "dialog"):
            page.on(kind, lambda what: trouble.append(what))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".note").inner_text() == ODD
        arc = page.locator(".piece.arc").first
        before = arc.get_attribute("points")
        page.locator("[data-paths]").first.drag_to(page.locator("[data-paths]").nth(1))
        assert before and arc.get_attribute("points") != before
        assert not trouble
