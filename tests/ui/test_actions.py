"""Giving a gesture an action in the page, and reviewing the journal there."""

import contextlib
import math
import sys
from pathlib import Path

import psutil
import pytest

from browsing import Performer, look, opened, page_server, skip, stop_clock, toast
from desktop import screen
from puppet import Puppet, clips
from saving import save_clip
from serving import free_address, has_ended, until
from streamrec.errors import StreamrecError
from streamrec.store import journal
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow

# Counts how often the page has asked the daemon to keep the commands disarmed.
COUNT_DISARMING = """() => {
  const { send } = WebSocket.prototype;
  window.disarmings = 0;
  WebSocket.prototype.send = function (text) {
    disarmings += text.includes('"disarm"');
    send.call(this, text);
  };
}"""


@pytest.fixture
def taught(here):
    for clip in clips("circle", "push"):
        save_clip(Path("streamrec-data"), clip)
    retrain(Library.of(Path("streamrec-data")))


def made(*names):
    puppet = Puppet(seed=5).rest(0.2)
    for name in names:
        puppet.move(name).rest(0.7)
    return puppet.recording()


@contextlib.contextmanager
def performing(browser, *options):
    udp = free_address("udp")
    with (
        page_server("ui", "--source", udp, *options) as served,
        opened(browser, served.url) as page,
        Performer(served, udp, made("push"), "ann") as ann,
    ):
        page.wait_for_selector("#practise:enabled")
        stop_clock(page)
        ann.rest(1)
        yield page, served, ann


def test_a_key_is_recorded_tested_armed_and_still_there_after_a_restart(
    browser, taught, monkeypatch
):
    with screen() as display:
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
            monkeypatch.setenv(name, display.environment[name])
        with performing(browser) as (page, served, ann):
            page.locator(".actions[data-label=push]").get_by_text("Add an action").click()
            page.get_by_placeholder("ctrl+page_down").fill("rigth")
            page.get_by_role("button", name="Save", exact=True).click()
            page.wait_for_selector("#action-form .bad:has-text(\"did you mean 'right'\")")
            page.get_by_role("button", name="Record a key").click()
            page.keyboard.press("Control+PageDown")
            assert page.get_by_placeholder("ctrl+page_down").input_value() == "ctrl+page_down"
            look(page, "action-form")
            page.get_by_role("button", name="Save", exact=True).click()
            page.locator(".action", has_text="press ctrl+page_down").get_by_text("Test").click()
            toast(page, "Done: press")
            pressed = ["+Control_L", "+Next", "-Next", "-Control_L"]
            assert display.keys(4) == pressed

            page.select_option("#wake", "circle")
            page.wait_for_selector("#armed:text-is('Not armed: make circle first')")
            ann.act(made("push"))
            page.wait_for_selector(".event:has-text('not armed')")
            page.get_by_label("Arms for").fill("600")
            page.keyboard.press("Enter")
            until(lambda: served.call("actions")["wake"]["seconds"] == 600)
            served.command("actions")  # which waits until the daemon has read the file
            ann.act(made("circle", "push"))
            assert display.keys(4) == pressed
            page.wait_for_selector("#armed:has-text('Armed for')")
            look(page, "actions")

            page.select_option("#wake", "")
            page.wait_for_selector("#armed", state="hidden")
            page.evaluate(COUNT_DISARMING)
            page.get_by_role("button", name="Practise").click()
            page.wait_for_selector("#cue.ready")
            skip(page, 3)
            page.wait_for_selector("#cue.recording")
            push = made("push")
            for start in range(math.ceil(push.t[-1])):  # each request lasts 2 s of the stream
                page.wait_for_function(f"disarmings > {page.evaluate('disarmings') + 1}")
                ann.act(push.between(start, start + 0.999), rest_s=0)
            page.wait_for_function("document.querySelectorAll('.l1 .event').length === 4")
            page.keyboard.press("Escape")
            toast(page, "Cancelled")
            assert display.next_is_ours()

            card = page.locator(".gesture", has_text="push")
            card.locator("summary span").click()
            card.get_by_label("Name").fill("next")
            page.keyboard.press("Enter")
            toast(page, "Renamed", then="Undo")
            toast(page, "Undone", then="Redo")
            toast(page, "Undone")
            shown = served.call("actions")
            assert [action["on"] for action in shown["actions"]] == ["next"]
            with pytest.raises(StreamrecError, match="only in the file"):
                served.call(
                    "put_action", version=shown["version"], fields={"on": "next", "run": ["true"]}
                )
            with open(shown["path"], "a") as file:
                file.write(
                    f"\n[[action]]\non = 'circle'\nrun = ['{sys.executable}', '-V', 'hunter2']\n"
                )
        assert not list(Path("streamrec-data").rglob("*.toml"))

        with performing(browser) as (page, served, ann):
            page.wait_for_selector(".actions[data-label=circle]:has-text('in the file')")
            assert "hunter2" not in page.content() + str(served.call("actions"))
            ann.act(made("push"))
            assert display.keys(4) == pressed
            page.locator(".actions[data-label=next]").get_by_text("Edit").click()
            page.locator("#action-form").get_by_text("Delete").click()
            page.wait_for_selector(".action:has-text('press')", state="detached")


def test_an_event_of_an_earlier_run_is_explained_and_marked_false(browser, taught):
    def marks():
        events = (e for e in journal.newest_first(Path("log")) if e["kind"] == "event")
        return [(event["label"], event.get("false", False)) for event in events]

    with performing(browser, "--journal", "log") as (page, _, ann):
        ann.act(made("push", "circle"), rest_s=3)
        until(lambda: len(marks()) == 2)
    with page_server("ui", "--journal", "log") as served, opened(browser, served.url) as page:
        page.get_by_role("tab", name="Journal").click()
        row = page.locator(".entry", has_text="L1 push by ann")
        row.get_by_text("why").click()
        page.wait_for_selector("#why-title:has-text('Announced as push')")
        look(page, "journal")
        row.get_by_role("button", name="false").click()
        page.wait_for_selector("#toast.good:has-text('Kept as motion to ignore')")
        assert marks() == [("circle", False), ("push", True)]
        assert served.command("gestures")["ignored"] == 1
        until(lambda: any(e.get("command") == "retrain" for e in journal.newest_first(Path("log"))))
        page.click("#journal-refresh")
        page.wait_for_selector(".entry:has-text('The command retrain')")
        assert "marked false" in row.inner_text()
        toast(page, "Kept as", then="Undo")
        toast(page, "Undone")
        assert marks() == [("circle", False), ("push", False)]
        assert served.command("gestures")["ignored"] == 0


def test_the_daemon_ends_with_a_page_server_that_is_killed():
    with page_server("ui") as served:
        served.program.expect("ready:")
        children = psutil.Process(served.program.process.pid).children()
        (daemon,) = (child for child in children if "serve" in child.cmdline())
        served.program.process.kill()
        assert until(lambda: has_ended(daemon))
