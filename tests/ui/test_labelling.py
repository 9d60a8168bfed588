"""The Label tab in Chromium: its buttons, its edits, and what survives a restart."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from browsing import drag, look, opened, page_server, timeline_box, toast
from repeating import joined, take
from streamrec.files import read_labels, write_labels, write_recording
from streamrec.recording import Span

pytestmark = pytest.mark.slow

# Clicks a button, and lists those of the tab that can be clicked before anything else has run.
CLICK = """(id) => {
  document.getElementById(id).click();
  const usable = [...document.querySelectorAll("#label button:enabled")];
  return usable.filter((button) => button.checkVisibility()).map((button) => button.innerText);
}"""

UP = Span(0.8, 4.2, "up")


def write_day(folder):
    """Write and return two repetitions, of which the first is labelled."""
    recording = joined([take(0), take(1)])[0]
    write_recording(recording, folder / "day.csv")
    write_labels([UP], folder / "day.labels.csv")
    return recording


@pytest.fixture(autouse=True)
def day(here):
    return write_day(here)


@pytest.fixture(scope="module")
def viewer(module_folder):
    write_day(module_folder)
    with page_server("view", module_folder / "day.csv") as served:
        yield served


@pytest.fixture
def viewed_labels(viewer, module_folder):
    """The label file of the recording that `viewer` shows, as it was at first."""
    write_labels([UP], path := module_folder / "day.labels.csv")
    return path


def retype(page, field, text):
    page.fill(field, text)
    page.keyboard.press("Enter")


def select_first(page, count=1):
    page.wait_for_selector(f"#tally:text-is('{count} labelled')")
    box = timeline_box(page)
    page.mouse.click(box["x"] + 200, box["y"] + 50)


def restart(page, servers, served, *arguments):
    servers.close()
    page.wait_for_selector(".light.dead")
    port = served.url.rpartition(":")[2]
    served = servers.enter_context(page_server(*arguments, "--port", port))
    page.wait_for_selector(".light.good")
    return served


def test_buttons_follow_every_change_at_once(browser):
    with page_server("ui", "day.csv") as served, opened(browser, served.url) as page:
        page.wait_for_selector("#tally:text-is('1 labelled')")
        served.wait_for_daemon()
        assert page.is_disabled("#undo")
        page.keyboard.press("ArrowDown")
        assert page.evaluate(CLICK, "reject") == ["Undo", "Save labels", "Close"]
        assert "Undo" not in page.evaluate(CLICK, "undo")
        assert not {"Save labels", "Save and teach"} & {*page.evaluate(CLICK, "save")}
        page.wait_for_selector("#save:enabled")
        assert page.evaluate(CLICK, "close-recording") == ["Open"]
        page.fill("#path", "day.csv")
        page.evaluate("document.querySelector('#path-form button').id = 'open'")
        assert page.evaluate(CLICK, "open") == []
        page.wait_for_selector("#propose:visible")
        assert "Propose" not in page.evaluate(CLICK, "propose")


def test_a_refused_edit_leaves_the_fields_and_is_not_called_saved(browser, viewer, viewed_labels):
    with opened(browser, viewer.url) as page:
        select_first(page)
        for field, typed, why, kept in (
            ("#span-end", "0.5", "must end after it starts", "4.2"),
            ("#span-end", "999", "within the recording", "4.2"),
            ("#span-start", "", "numbers of seconds", "0.8"),
            ("#span-label", " ", "needs a name", "up"),
            ("#label-names input", "", "needs a name", "up"),
        ):
            page.fill(field, typed)
            page.click("#save")
            assert "Nothing was saved" in page.inner_text("#toast.bad")
            toast(page, why)
            assert page.input_value(field) == kept
        page.fill("#span-end", "4")
        page.keyboard.press("Control+s")
        toast(page, "Saved")
    assert read_labels(viewed_labels) == (UP._replace(end=4),)


def test_a_drag_from_an_edge_marks_the_next_span_and_all_are_renamed_together(
    browser, day, viewer, viewed_labels
):
    write_labels([UP._replace(label="gesture")], viewed_labels)
    with opened(browser, viewer.url) as page:
        select_first(page)
        drag(page, day, 4.17, 9)
        page.wait_for_selector("#tally:text-matches('^2 labelled')")
        page.wait_for_selector("#propose:enabled")
        drag(page, day, 0.82, 0.5, down=28)  # by its grip
        retype(page, "#label-names input", "<b>up</b>")
        toast(page, "Renamed 2 spans")
        assert page.input_value("#label-name") == "<b>up</b>"
        look(page, "renamed")
        page.click("#undo")
        assert page.input_value("#label-names input") == "gesture"
        retype(page, "#label-names input", "up")
        page.click("#save")
        toast(page, "Saved")
    first, second = read_labels(viewed_labels)
    assert (first.label, second.label, first.end, second.start) == ("up", "up", 4.2, 4.2)
    assert (first.start, second.end) == pytest.approx((0.5, 9), abs=0.03)


def test_events_follow_the_model_but_not_while_nobody_looks(browser):
    def rename(old, label):
        """As another tab would."""
        served.command("rename", example=old, label=label, train=True)

    with page_server("ui", "day.csv") as served, opened(browser, served.url) as page:
        calls = []
        page.on("websocket", lambda link: link.on("framesent", lambda text: calls.append(text)))
        page.reload()
        page.wait_for_selector("#recording-note:has-text('no model')")
        page.wait_for_selector("#health .light:has-text('daemon')")
        page.click("#save-and-teach")
        toast(page, "learnt from it")
        box = timeline_box(page)
        page.mouse.click(box["x"] + box["width"] - 2, box["y"] + 50)
        page.wait_for_selector(".l1 .event span:text-matches('^up')")
        rename("up", "high")
        page.wait_for_selector(".l1 .event span:text-matches('^high')")

        page.get_by_role("tab", name="Teach").click()
        page.wait_for_selector(".gesture:has-text('high')")
        calls.clear()
        rename("high", "tall")
        page.wait_for_selector(".gesture:has-text('tall')")
        assert calls and "events" not in [json.loads(text).get("name") for text in calls]
        page.get_by_role("tab", name="Label").click()
        page.wait_for_selector(".l1 .event span:text-matches('^tall')")

        page.get_by_role("tab", name="Teach").click()
        served.command("switch", gesture="tall", on=False)
        page.get_by_role("tab", name="Label").click()
        page.wait_for_selector(  # all at one moment: the recording, recognised, has no event
            "body:has(#title:text-is('day.csv')):has(#recording-note:empty):not(:has(.l1 .event))"
        )


def test_unsaved_labels_outlast_a_reload_and_a_restart(browser, day):
    with ExitStack() as servers:
        served = servers.enter_context(page_server("view", "day.csv"))
        with opened(browser, served.url) as page:
            select_first(page)
            retype(page, "#span-end", "4")
            write_labels([UP, other := Span(6, 9, "other")], "day.labels.csv")
            page.reload()
            toast(page, "unsaved labels of day.csv are back")
            assert page.inner_text("#tally").lower() == "2 labelled, not saved"

            write_recording(day.between(0, 9.5), "short.csv")
            served = restart(page, servers, served, "view", "short.csv")
            page.reload()  # which goes on with the labels, and not with the command line's file
            toast(page, "are back")
            page.wait_for_selector("#title:text-is('day.csv')")

            Path("day.csv").rename("aside.csv")
            Path("day.csv").write_bytes(Path("short.csv").read_bytes())
            restart(page, servers, served, "view", "short.csv")
            page.click("#save")
            page.wait_for_selector("#toast.bad:has-text('day.csv has changed')")
            Path("aside.csv").replace("day.csv")
            page.click("#save")
            page.wait_for_selector("#tally:text-is('2 labelled')")
            assert read_labels("day.labels.csv") == (UP._replace(end=4), other)
            page.reload()
            page.wait_for_selector("#title:text-is('short.csv')")


def test_an_uploads_labels_outlast_a_reload_and_it_is_sent_again_after_a_restart(browser):
    write_labels([UP, second := Span(5.8, 9.2, "up")], "day.labels.csv")
    with ExitStack() as servers:
        served = servers.enter_context(page_server("ui"))
        with opened(browser, served.url) as page:
            page.wait_for_selector(".light.good")
            page.get_by_role("tab", name="Label").click()
            page.set_input_files("#files", ["day.csv", "day.labels.csv"])
            select_first(page, 2)
            retype(page, "#span-end", "4.1")
            page.wait_for_selector("#tally:has-text('not saved')")
            page.reload()
            page.wait_for_selector(".light.good")
            page.get_by_role("tab", name="Label").click()
            page.set_input_files("#files", ["day.csv", "day.labels.csv"])
            toast(page, "unsaved labels of day.csv are back")
            page.click("#save-and-teach")
            toast(page, "learnt from it")
            assert read_labels("streamrec-data/day.labels.csv")[0].end == 4.1
            select_first(page, 2)
            retype(page, "#span-end", "4")
            Path("day.labels.csv").unlink()
            restart(page, servers, served, "ui")
            page.wait_for_selector("#health .light.good:has-text('daemon')")
            page.click("#save-and-teach")
            page.wait_for_selector("#toast.good:has-text('learnt from it')")
            page.click("#ask-why")  # which asks by the recording's new id
            page.wait_for_selector("#why figure")
    assert read_labels("streamrec-data/day.labels.csv") == (UP._replace(end=4), second)
