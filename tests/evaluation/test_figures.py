"""Counting and showing outcomes that are made up, so that every figure is known."""

import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from browsing import NARROW, chromium, look, opened
from streamrec.evaluation import report
from streamrec.evaluation.figures import count, score_of
from streamrec.evaluation.matching import match_events
from streamrec.evaluation.outcomes import ClipOutcome, Outcomes, StreamOutcome
from streamrec.evaluation.result import Evaluation
from streamrec.evaluation.terminal import as_text
from streamrec.events import Event
from streamrec.frames import Layout
from streamrec.recognition.explanation import Explanation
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


@pytest.fixture(scope="module")
def browser():
    with chromium("--disable-gpu") as launched:
        yield launched


@pytest.mark.slow
def test_the_report_in_a_browser(browser, outcomes, tmp_path):
    written(outcomes, tmp_path / "report.html")
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator(".note").inner_text() == ODD
        arc = page.locator(".piece.arc").first
        before = arc.get_attribute("points")
        page.locator("[data-paths]").first.drag_to(page.locator("[data-paths]").nth(1))
        assert before and arc.get_attribute("points") != before


@pytest.mark.slow
def test_the_report_of_many_gestures_opens_with_its_worst_confusions(browser, tmp_path):
    clip = Example("clip", EXAMPLE.recording.between(0, 2), "a")
    pairs = [(f"sign{n}", f"sign{n + (n % 5 == 0)}") for n in range(95)] + 3 * [("sign70", ODD)]
    outcomes = Outcomes([ClipOutcome(clip, "", truth, label, 0.8) for truth, label in pairs])
    written(outcomes, tmp_path / "report.html")
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        rows = page.locator("table").first.locator("tbody tr")
        assert rows.count() == report.MOST_CONFUSIONS
        assert rows.first.locator("td").all_inner_texts() == ["sign70", ODD, "3", "4"]
        assert rows.nth(4).bounding_box()["y"] < page.viewport_size["height"]
    assert f"mistaken: sign70 as {ODD} (3), sign0 as sign1 (1)" in as_text(count(outcomes))


@pytest.fixture(scope="module")
def crowded():
    """A wave on top of a walk, announced twice and once as a punch; and a nod that was missed."""
    walk, wave, nod = Span(0, 50, "walk"), Span(10, 12, "wave"), Span(60, 61, "nod")
    events = [
        Event(1, "", "walk", 0, 2, 2, 0.9, held=True),
        Event(1, "", "punch", 10, 11, 11, 0.9),
        Event(1, "", "wave", 10, 11.5, 11.5, 0.9),
        Event(1, "", "wave", 11, 12, 12, 0.9),
        Event(1, "", "punch", 80, 81, 81, 0.9),
    ]
    why = {nod: Explanation(ODD, 0.2, False, "small", "it was too small", 60, 61)}
    matching = match_events(events, [walk, wave, nod])
    return Evaluation(streams=[StreamOutcome(EXAMPLE, "", 1, matching, (), why)])


def test_a_wrong_or_repeated_event_counts_under_the_gesture_that_it_lies_in(crowded):
    section = crowded.figures.l1
    assert section.confusion == {
        "walk": {"walk": 1},
        "wave": {"wave": 1, "punch": 1},
        "nod": {"": 1},
        "": {"punch": 1},
    }
    assert section.repeats == {"wave": 1}
    assert (section.overall.found, section.overall.false_alarms) == (2, 3)
    assert score_of([crowded.streams[0].matching]).f1 == section.overall.f1 == 0.5


def test_every_view_says_why_a_gesture_was_missed(crowded, tmp_path):
    written(crowded, tmp_path / "report.html")
    pages = (tmp_path / "report.html").read_text("utf-8"), crowded._repr_html_()
    assert all("it was too small" in text for text in (repr(crowded), *pages))
    assert not any("<img" in page for page in pages)
    assert [m.reason for m in crowded.figures.l1.mistakes if m.truth == "nod"] == ["small"]


def test_an_evaluation_is_a_table_with_a_row_for_each_span_and_false_alarm(crowded, outcomes):
    pytest.importorskip("pandas")
    table = crowded.to_table()
    assert list(table.outcome) == ["found", "found", "wrong", "repeated", "missed", "false"]
    assert list(table.delay[:2]) == [2, -0.5]
    assert table.why[4] == f"it was too small; it was nearest to {ODD}"
    assert list(Evaluation(outcomes.clips).to_table().outcome) == ["found"] * 3 + ["wrong"]
    assert list(Evaluation().to_table()) == list(table)


@pytest.mark.slow
def test_a_report_of_95_gestures_leads_with_the_worst_and_can_be_read(browser, tmp_path):
    labels = [f"gesture_number_{number:02}" for number in range(95)]
    spans = [Span(i / 2, i / 2 + 0.4, label) for i, label in enumerate(labels * 2)]
    events = [Event(1, "", s.label, s.start, s.end, s.end, 0.9) for s in spans]
    wrong = {*labels[40:80:3], labels[-1]}
    kept = [e for e in events if e.label != labels[-1] and not (e.label in wrong and e.start < 47)]
    stream = StreamOutcome(EXAMPLE, "", 1, match_events(kept, spans))
    written(Outcomes(streams=[stream]), tmp_path / "report.html")
    wide = {"width": 1920, "height": 1080}
    with opened(browser, (tmp_path / "report.html").as_uri(), wide) as page:
        first, box = page.locator(".figures tbody td").first, page.locator(".matrix-box")
        assert first.inner_text() == page.inner_text(".trails b") == labels[-1]
        assert wrong <= set(page.locator(".trails b").all_inner_texts())
        page.get_by_role("button", name="Gesture").first.click()
        assert first.inner_text() == labels[0]
        page.get_by_role("button", name="F1").click()
        assert first.inner_text() == labels[-1]
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
        look(page, "report")

        page.set_viewport_size(NARROW)
        box.evaluate("box => box.scrollTo(600, 300)")
        corner = box.bounding_box()
        assert page.locator("[scope=row]").nth(50).bounding_box()["x"] == corner["x"]
        assert page.locator("[scope=col]").nth(50).bounding_box()["y"] == corner["y"]
        assert page.locator(".timeline text").first.bounding_box()["height"] >= 9
