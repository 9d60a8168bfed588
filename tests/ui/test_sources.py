"""Several kinds of source in the page, and coming back after a restart."""

import contextlib

import numpy as np
import pytest
from typer.testing import CliRunner

import six_axis
from browsing import Performer, look, opened, page_server, stop_clock, toast
from puppet import Puppet, clips
from saving import save_clip
from serving import free_address, free_port, serving
from streamrec import Example, Layout, Recording
from streamrec.cli.models import app
from streamrec.files import write_labels, write_recording
from streamrec.recording import Span
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow


def record(page, name, performer, recording):
    performer.rest(1)
    page.fill("#name", name)
    page.keyboard.down(" ")  # straight after typing, with the cursor still in the field
    performer.wait_for_take(page)
    performer.act(recording)
    page.keyboard.up(" ")


def test_a_phone_is_taught_after_a_webcam_and_both_are_there_after_a_restart(browser):
    udp, publish, port = free_address("udp"), free_address("tcp"), str(free_port("tcp"))
    pushes, shakes = Puppet().act("push", "push").recording(), six_axis.performed("shake", "shake")
    with contextlib.ExitStack() as first_run, contextlib.ExitStack() as stack:
        options = "--source", udp, "--port", port
        served = first_run.enter_context(page_server("ui", *options, publish=publish))
        page = stack.enter_context(opened(browser, served.url))
        stop_clock(page)
        with Performer(served, udp, pushes, "webcam") as webcam:
            page.wait_for_selector("#gestures:has-text('No gestures yet')")
            page.get_by_role("button", name="Record a few").click()
            toast(page, "Name the gesture first")
            usual_ms = page.evaluate("endlessMs")
            page.evaluate("endlessMs = 300")  # so that no press is a long one on a busy machine
            page.locator("#name").press_sequentially("go on")  # short presses still type
            page.evaluate(f"endlessMs = {usual_ms}")
            record(page, page.input_value("#name"), webcam, pushes)
            toast(page, "Kept 2 examples of go on.")
            page.wait_for_selector(".understood:text-is('a movement of the right arm')")
            page.get_by_role("tab", name="Source").click()
            page.get_by_role("button", name="Add a phone").click()
            page.wait_for_selector("#invitation")
            with Performer(served, udp, shakes, "phone") as phone:
                page.wait_for_selector("#gestures:has-text('yet for this kind of source')")
                assert "hips" not in page.inner_text("body")
                look(page, "second-source")
                record(page, "shake", phone, shakes)
                toast(page, "Kept 2 examples of shake.")
                phone.act(six_axis.performed("shake", seed=4))
                page.wait_for_selector(".l1 .event:has-text('shake')")
                look(page, "two-sets")
                page.select_option("#set", "main")
                page.wait_for_selector(".gesture:has-text('go on')")
                page.select_option("#performer", "webcam")
                webcam.act(Puppet(seed=4).act("push").recording())
                page.wait_for_selector(".l1 .event:has-text('go on')")
        page.get_by_role("tab", name="Source").click()
        first_run.close()
        page.wait_for_selector("#trouble:has-text('has ended')")
        page.wait_for_selector("#invitation", state="hidden")
        served = stack.enter_context(page_server("ui", *options, publish=publish))
        page.wait_for_selector(".light.good")
        assert page.is_visible("#phone") and page.is_hidden("#invitation")

        fresh = stack.enter_context(opened(browser, served.url))
        fresh.wait_for_selector("#welcome:has-text('go on (body); shake (motion sensors)')")
        fresh.wait_for_selector(".gesture:has-text('go on')")
        look(fresh, "welcome-back")

        write_recording(six_axis.performed("push", "push"), "jabs.csv")
        write_labels([Span(1.4, 2.6, "jab"), Span(3.9, 5.1, "jab")], "my marks.csv")
        fresh.get_by_role("tab", name="Label").click()
        fresh.set_input_files("#files", ["jabs.csv", "my marks.csv"])
        fresh.wait_for_selector("#tally:text-is('2 labelled')")
        fresh.get_by_role("button", name="Save and teach").click()
        toast(fresh, "learnt from it")
        sets = served.command("sets")["sets"]
        assert [each["gestures"] for each in sets] == [["go on"], ["jab", "shake"]]
        (path,) = served.call("recordings")["paths"]
        events = served.call("events", recording=served.call("open", path=path)["id"])["events"]
        assert [event["label"] for event in events] == ["jab", "jab"]


def test_the_track_choice_follows_the_saved_gestures_and_is_remembered(browser, tmp_path):
    fingers = [f"right_{f}_{k}" for f in ("thumb", "index", "middle", "ring") for k in "1234"]
    for clip in clips("push"):
        made = clip.recording
        hands = made.positions[:, [11] * len(fingers)] + [
            (0.01 * n, 0, 0.005 * n**1.2) for n in range(1, 17)
        ]
        layout = Layout((*made.layout.joints, *fingers))
        joints = [[*body, *hand] for body, hand in zip(made.positions, hands, strict=True)]
        save_clip(tmp_path / "data", Example("", Recording.of(made.t, layout, joints), "push"))
    retrain(Library.of(tmp_path / "data"))
    with page_server("ui", "--data", "data") as served, opened(browser, served.url) as page:
        page.wait_for_selector("#welcome:has-text('push (body and hands)')")
        assert page.input_value("#mode") == "both"
    with page_server("ui") as served, opened(browser, served.url) as page:
        page.wait_for_selector(".light.good")
        page.select_option("#mode", "hands")
        page.reload()
        page.wait_for_selector(".light.good")
        assert page.input_value("#mode") == "hands"


def test_a_table_is_opened_by_the_rules_that_its_model_was_taught_with(tmp_path):
    def save(path, recording):
        path.parent.mkdir(parents=True, exist_ok=True)
        heads = [f"{axis}-axis ({unit})" for unit in ("g", "deg/s") for axis in "xyz"]
        heads = [f"{'acc' if '(g)' in head else 'gyro'} {head}" for head in heads]
        rows = np.column_stack([recording.t, recording.values * np.repeat([1 / 9.81, 57.3], 3)])
        np.savetxt(path, rows, "%.4f", ",", header=",".join(["time (s)", *heads]), comments="")

    for example in six_axis.examples()[:4]:
        save(tmp_path / "clips" / f"{example.name}.csv", example.recording)
    save(tmp_path / "day.csv", six_axis.performed("shake", "push", seed=7))
    assert CliRunner().invoke(app, "train clips -o old.npz --rules earlier").exit_code == 0
    with page_server("view", "day.csv", "--model", "old.npz") as served:
        for key in (served.call("hello")["recording"], served.call("open", path="day.csv")["id"]):
            events = served.call("events", recording=key)["events"]
            assert [event["label"] for event in events] == ["shake", "push"]


def test_view_tells_a_daemon_that_is_down_from_its_own_end(browser, demo_model_path):
    publish, port = free_address("tcp"), str(free_port("tcp"))
    options = "--endpoint", publish, "--port", port
    with contextlib.ExitStack() as first_run:
        served = first_run.enter_context(page_server("view", *options))
        with opened(browser, served.url) as page:
            page.wait_for_selector("#trouble:has-text('No answer from')")
            first_run.close()
            page.wait_for_selector("#trouble:has-text('has ended')")
            with page_server("view", *options):
                page.wait_for_selector("#trouble:has-text('No answer from')")
                assert "has ended" not in page.inner_text("body")
                with serving(demo_model_path, publish=publish):
                    page.wait_for_selector(".gesture:has-text('pat_chest')")
