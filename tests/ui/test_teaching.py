"""Teaching, composing and labelling in Chromium, from an empty data folder."""

from pathlib import Path

import pytest

from browsing import Performer, drag, look, opened, page_server, skip, stop_clock, toast
from repeating import joined, take
from serving import free_address, until
from streamrec.files import read_labels, write_labels, write_recording
from streamrec.recording import Span

pytestmark = pytest.mark.slow

NAME = "<b>stretch</b>"
SECOND_TEXT = '[patterns]\nsecond = ["up", "clap"]\n'


def test_from_nothing_to_a_sentence(browser):
    udp = free_address("udp")
    with (
        page_server("ui") as served,
        opened(browser, served.url) as page,
    ):
        page.wait_for_selector(".light.good")
        stop_clock(page)
        look(page, "empty")
        page.fill("#device", udp.rpartition(":")[2])
        page.get_by_role("button", name="Find").click()
        page.wait_for_selector("#toast.bad")
        look(page, "no-device")
        toast(page, "Nothing arrived")
        with Performer(served, udp, take(0), "anna") as anna:
            page.get_by_role("button", name="Find").click()
            toast(page, "Found streamrec frames")
            page.wait_for_selector("#gestures:has-text('No gestures yet')")
            look(page, "nothing-taught")
            teach(page, anna)
            correct(page, anna)
            edit(page, served)
            compose(page, anna)


def teach(page, anna):
    anna.rest(1)
    page.fill("#name", NAME)
    page.keyboard.press("Enter")
    page.wait_for_selector("#cue.ready")
    look(page, "countdown")
    page.keyboard.press("Escape")
    page.wait_for_selector("#cue", state="hidden")
    page.get_by_role("button", name="Record a few").click()
    page.wait_for_selector("#cue.ready")
    skip(page, 4)
    anna.wait_for_take(page)
    anna.act(take(1), rest_s=0)
    anna.act(take(2), rest_s=3)  # which fills the take's 12 s
    toast(page, f"Kept 2 examples of {NAME}. Try it now.")
    page.keyboard.down(" ")
    anna.wait_for_take(page)
    look(page, "recording-a-take")
    anna.act(take(3))
    page.keyboard.up(" ")
    toast(page, "Kept 1 example of")
    anna.act(take(4))
    page.wait_for_selector(".l1 .event")
    assert page.inner_text(".l1 .event span").startswith(NAME)
    look(page, "taught")


def correct(page, anna):
    anna.act(take(5, "claps"))
    anna.wait_until_shown(page)
    page.get_by_role("button", name="See why").click()
    page.wait_for_selector("#why-actions input")
    look(page, "why")
    page.fill("#why-actions input", "claps")
    page.get_by_role("button", name="Keep as an example of").click()
    toast(page, "Kept 1 example of claps")
    page.locator(".l1 .event").first.get_by_text("false").click()
    page.wait_for_selector(".group:has-text('Motion to ignore')")
    toast(page, "Kept as motion to ignore", then="Undo")
    toast(page, "Undone")


def edit(page, served):
    def known():
        gestures = served.command("gestures")["gestures"]
        return {gesture["label"]: gesture for gesture in gestures}

    card = page.locator(".gesture", has_text="stretch")
    card.locator("summary span").click()
    card.get_by_label("Replay").first.click()
    page.wait_for_selector("#why figure")
    look(page, "replay")
    page.click("#close-why")
    card.get_by_label("Name").fill("stretch")
    page.keyboard.press("Enter")
    toast(page, "Renamed")
    card.get_by_role("button", name="Delete", exact=True).first.click()
    toast(page, "Deleted")
    assert known()["stretch"]["examples"] == 2
    page.click(".group:has-text('Deleted') summary")
    look(page, "deleted")
    page.locator(".group .example", has_text="stretch").get_by_text("Restore").click()
    toast(page, "Restored")
    slider = card.get_by_label("Sensitivity").element_handle()
    slider.fill("0.6")
    until(lambda: known()["stretch"]["sensitivity"] == 0.6)
    slider.wait_for_element_state("hidden")  # the list is rebuilt, which could swallow a click
    card.get_by_label("Either side").click()
    until(lambda: known()["stretch"]["mirror"])
    page.wait_for_selector("#toast", state="hidden")
    page.get_by_label("Recognise claps").click()
    until(lambda: not known()["claps"]["on"])
    assert known()["stretch"]["examples"] == 3


def compose(page, anna):
    page.get_by_role("tab", name="Compose").click()
    page.fill("#vocabulary", '[patterns]\n\ntwice = ["stretch", "strech"]\n')
    page.wait_for_selector("#verdict:has-text('line 3')")
    assert "strech" in page.inner_text("#fault")
    look(page, "compose-fault")
    text = '[patterns]\ntwice = { motions = ["stretch", "stretch"], gap = 20 }\n'
    page.fill("#vocabulary", text + '[roles]\nS = ["twice"]\n[grammar]\nrules = ["S"]')
    page.wait_for_selector("#verdict.good")
    anna.act(take(6))
    anna.act(take(7), rest_s=4)
    page.wait_for_selector(".l3 .event:has-text('twice')")
    look(page, "composed")


def test_one_span_is_dragged_and_the_rest_are_decided_by_keyboard(browser):
    recording, middles = joined([take(number) for number in range(4)])
    Path("takes").mkdir()
    write_recording(recording, "takes/monday.csv")
    with page_server("ui", "takes/monday.csv") as served, opened(browser, served.url) as page:
        page.fill("#label-name", "=stretch")
        page.wait_for_selector("#title:text-is('monday.csv')")
        served.wait_for_daemon()
        drag(page, recording, 0.8, 4.2)
        page.wait_for_selector("#toast:is(.good, .bad)")
        look(page, "proposals")
        toast(page, "3 proposals")
        start = float(page.input_value("#span-start"))
        for key in ("ArrowRight", "ArrowRight", "Alt+ArrowLeft", "Enter", "Enter", "Control+z"):
            page.keyboard.press(key)
        for key in ("Delete", "Enter", "Control+s"):
            page.keyboard.press(key)
        toast(page, "monday.labels.csv")
        saved = read_labels("takes/monday.labels.csv")
        assert {span.label for span in saved} == {"=stretch"}
        assert saved[1].start == pytest.approx(start + 0.05)
        assert [sum(s.start < t < s.end for s in saved) for t in middles] == [1, 1, 0, 1]

        for _ in range(2):
            page.get_by_role("button", name="Save and teach").click()
            toast(page, "learnt from it")
        assert sorted(path.name for path in Path("streamrec-data").glob("monday*")) == [
            "monday.labels.csv",
            "monday.npz",
        ]
        page.click("#close-recording")
        page.get_by_role("button", name="monday.npz").click()
        page.wait_for_selector("#tally:text-is('3 labelled')")

        page.keyboard.press("ArrowDown")
        page.fill("#span-end", "9.8")  # over the second too, which has its label already
        page.get_by_role("button", name="Split").click()
        page.wait_for_selector("#tally:text-matches('^2 labelled, 1 proposed')")


def test_nothing_is_lost_between_uploads_tabs_and_undos(browser):
    recording, _ = joined([take(0), take(1, "claps"), take(2), take(3, "claps")])
    write_recording(recording, "day.csv")
    quarter = recording.t[-1] / 4

    def spans(label, *places):
        return [
            Span(round(n * quarter + 0.3, 1), round(n * quarter + 4.3, 1), label) for n in places
        ]

    def counts():
        gestures = served.command("gestures")["gestures"]
        return {gesture["label"]: gesture["examples"] for gesture in gestures}

    with page_server("ui") as served, opened(browser, served.url) as page:
        page.wait_for_selector(".light.good")
        page.get_by_role("tab", name="Label").click()
        for labels, news in ((spans("up", 0, 2), "from it."), (spans("clap", 1, 3), "keeps 2")):
            write_labels(labels, "day.labels.csv")
            page.set_input_files("#files", ["day.csv", "day.labels.csv"])
            page.get_by_role("button", name="Save and teach").click()
            toast(page, news)
            page.click("#close-recording")
        assert counts() == {"clap": 2, "up": 2}

        page.get_by_role("button", name="day.npz").click()
        page.wait_for_selector("#tally:text-is('4 labelled')")
        with open("streamrec-data/day.labels.csv", "a") as file:
            file.write("0.01,0.2,_ignore\n")
        page.get_by_role("button", name="Save labels").click()
        toast(page, "changed meanwhile")
        page.get_by_role("button", name="Save labels").click()
        toast(page, "Saved")
        assert len(read_labels("streamrec-data/day.labels.csv")) == 5

        compose_in_two_tabs(browser, served, page)

        page.get_by_role("tab", name="Teach").click()
        card = page.locator(".gesture", has=page.get_by_title("up", exact=True))
        card.locator("summary span").click()
        card.get_by_role("button", name="Delete", exact=True).first.click()
        toast(page, "Deleted")
        assert counts() == {"clap": 2, "up": 1}
        page.once("dialog", lambda question: question.accept())
        card.get_by_label("Name").fill("clap")
        page.keyboard.press("Enter")
        toast(page, "Merged up into clap", then="Undo")
        toast(page, "Undone")
        for label in ("up", "clap"):
            card = page.locator(".gesture", has=page.get_by_title(label, exact=True))
            card.evaluate("details => details.open = true")
            card.get_by_role("button", name="Delete gesture").click()
            toast(page, f"Deleted {label}")
        page.click(".group summary:has-text('Deleted')")
        page.click(".group summary:has-text('History')")
        look(page, "history")
        page.get_by_role("button", name="Restore all").click()
        toast(page, "Restored")
        page.locator(".example", has_text="deleted up").get_by_text("Undo").click()
        toast(page, "Undone")
        assert counts() == {"clap": 2, "up": 1}
        assert served.command("vocabulary")["text"] == SECOND_TEXT
        page.once("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Erase the history").click()
        toast(page, "Erased")
        assert not page.locator(".group summary:has-text('Deleted')").count()


def compose_in_two_tabs(browser, served, page):
    with opened(browser, served.url) as second:
        second.wait_for_selector(".light.good")
        for tab in (page, second):
            tab.get_by_role("tab", name="Compose").click()
            tab.wait_for_selector("#sample:visible")
        page.fill("#vocabulary", first_text := '[patterns]\nfirst = ["up", "up"]\n')
        page.wait_for_selector("#verdict.good")
        second.fill("#vocabulary", SECOND_TEXT)
        second.wait_for_selector("#verdict:has-text('changed since')")
        look(second, "compose-conflict")
        assert served.command("vocabulary")["text"] == first_text
        second.get_by_role("button", name="Replace it with mine").click()
        second.wait_for_selector("#verdict.good")
