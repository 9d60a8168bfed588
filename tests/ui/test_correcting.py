"""Practice, See why, and taking things back, in Chromium."""

import pytest

from browsing import Performer, look, opened, page_server, skip, stop_clock, toast
from puppet import Puppet, clips
from saving import save_clip
from serving import free_address
from streamrec.files import read_labels, write_labels, write_recording
from streamrec.practice import READY_S
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow


def made(name, seed=5, **how):
    return Puppet(seed=seed).rest(0.2).move(name, **how).rest(0.5).recording()


@pytest.fixture(scope="module")
def running(module_folder):
    """A server whose data folder knows circle and push, and a performer."""
    for clip in clips("circle", "push"):
        save_clip(module_folder / "streamrec-data", clip)
    retrain(Library.of(module_folder / "streamrec-data"))
    udp = free_address("udp")
    with (
        page_server("ui", "--source", udp) as served,
        Performer(served, udp, made("push"), "ann") as ann,
    ):
        yield served.wait_for_daemon(), ann


@pytest.fixture
def taught(browser, running):
    """A new page, its server and the performer. Examples that the test adds are deleted again."""

    def examples():
        return {example["id"] for example in served.command("examples")["examples"]}

    served, ann = running
    before = examples()
    ann.rest(5)
    with opened(browser, served.url) as page:
        page.wait_for_selector("#practise:enabled")
        page.wait_for_selector("#ask-why:enabled")
        page.wait_for_selector(".gesture")
        stop_clock(page)
        yield page, served, ann
    for added in examples() - before:
        served.command("delete", example=added, train=True)


def counts(served):
    known = served.command("gestures")
    return {each["label"]: each["examples"] for each in known["gestures"]}, known["ignored"]


def test_a_practice_round_is_scored_and_learnt_from(taught):
    page, served, ann = taught
    page.get_by_role("button", name="Practise").click()
    for asked, name in [("circle", "circle"), ("push", "left")] * 2 + [("Move", "circle")]:
        page.wait_for_selector(f"#cue.ready #cue-title:text-is('{asked}')")
        ann.rest(READY_S)
        ann.wait_until_shown(page)
        skip(page, READY_S + 1)
        page.wait_for_selector(f"#cue.recording #cue-title:text-is('{asked}')")
        assert page.is_disabled("#once")
        ann.act(made(name))
        ann.wait_until_shown(page)
        skip(page, 4 * (asked != "Move"))  # to the end of a gesture's prompt
    page.wait_for_function("document.querySelectorAll('.l1 .event').length === 3")
    look(page, "practising")
    page.click("#take-done")
    page.wait_for_selector(".score:text-is('2 of 4 recognised, and 1 false event.')")
    page.wait_for_selector("#gestures .warning:has-text('like your ordinary movement')")
    page.locator("#practice-result").get_by_label("Replay").first.click()
    page.wait_for_selector("#why-title:text-is('push was missed')")
    look(page, "practice-score")
    page.get_by_label("Keep: ordinary movement was taken for circle").uncheck()
    page.get_by_role("button", name="Keep these as examples").dblclick()
    page.wait_for_selector(".score:has-text('now: 4 of 4 recognised')")
    assert counts(served) == ({"circle": 2, "push": 4}, 0)
    look(page, "practised")
    toast(page, "Kept 2 examples", then="Undo")
    toast(page, "Undone")
    assert counts(served) == ({"circle": 2, "push": 2}, 0)


def test_see_why_goes_to_the_latest_attempt_and_to_the_gesture_that_was_meant(taught):
    page, served, ann = taught
    ann.act(made("circle"))
    page.wait_for_selector(".l1 .event:has-text('circle')")
    ann.act(Puppet().rest().move("push", left=True).rest(1).recording())
    ann.wait_until_shown(page)
    page.get_by_role("button", name="See why").click()
    page.wait_for_selector("#why-title:has-text('Not announced')")
    assert "circle" not in page.inner_text("#why-title")
    assert page.input_value("#why-actions input") == ""
    assert page.is_disabled("#why-actions .primary")
    page.select_option("#why-meant", "push")
    page.wait_for_selector("#why-title:text-is('Not announced as push')")
    assert "other side" in page.inner_text("#why-text")
    look(page, "why-meant")
    page.get_by_role("button", name="Keep as an example of").click()
    toast(page, "Kept 1 example of push")

    page.locator(".l1 .event", has_text="circle").get_by_text("false").dblclick()
    page.wait_for_selector(".event.refuted:has-text('marked false')")
    page.wait_for_selector("#toast.good")
    assert counts(served) == ({"circle": 2, "push": 3}, 1)
    toast(page, "Kept as motion to ignore", then="Undo")
    toast(page, "Undone")
    page.wait_for_selector(".event.refuted", state="detached")


def test_escape_cancels_a_take_that_is_being_learnt(taught):
    page, served, ann = taught
    page.fill("#name", "zigzag")
    page.keyboard.down(" ")
    ann.wait_for_take(page)
    ann.act(Puppet().rest(0.5).move("zigzag").rest(1).recording())
    page.evaluate("""() => new MutationObserver(() => {
      const isLearning = document.getElementById("cue").className === "learning";
      if (isLearning) dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    }).observe(document.getElementById("cue"), { attributes: true })""")
    page.keyboard.up(" ")
    toast(page, "Cancelled")
    assert counts(served) == ({"circle": 2, "push": 2}, 0)


def test_an_empty_name_is_refused(taught):
    page, _, _ = taught
    card = page.locator(".gesture", has_text="circle")
    card.locator("summary span").click()
    card.get_by_label("Name").fill(" ")
    page.keyboard.press("Enter")
    toast(page, "A gesture needs a name")
    assert card.get_by_label("Name").input_value() == "circle"


def test_in_a_recording_see_why_explains_the_spans_label_and_adds_no_second_one(taught, here):
    page, _, _ = taught
    puppet = Puppet(seed=6).act("push", "circle")
    for name in ("one", "two"):
        write_recording(puppet.recording(), f"{name}.csv")
    write_labels([span._replace(label="circle") for span in puppet.spans], "one.labels.csv")

    def open_recording(name):
        page.fill("#path", str(here / name))
        page.get_by_role("button", name="Open", exact=True).click()
        page.wait_for_selector(f"#title:text-is('{name}')")
        page.wait_for_selector("#ask-why:enabled")

    page.get_by_role("tab", name="Label").click()
    open_recording("one.csv")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("w")
    page.wait_for_selector("#why-title:text-is('Announced as push, not as circle')")
    page.fill("#why-actions input", "push")
    page.get_by_role("button", name="Keep as an example of").click()
    page.get_by_role("button", name="Save labels").click()
    toast(page, "Saved")
    assert [span.label for span in read_labels("one.labels.csv")] == ["push", "circle"]

    page.get_by_role("button", name="See why").click()
    page.wait_for_selector("#why-title:has-text('Announced as push,')")
    page.click("#close-recording")
    open_recording("two.csv")
    assert page.is_hidden("#why")
