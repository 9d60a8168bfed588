"""The Compose tab in Chromium: its example, and drafts that must not be lost."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from browsing import look, opened, page_server
from repeating import take
from serving import free_port
from streamrec.frames import Layout
from streamrec.language.vocabulary import Vocabulary
from streamrec.recording import Recording
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow

RIGHT, WRONG = '[patterns]\ntwo = ["up", "up"]\n', '[patterns]\ntwo = ["up", "upp"]\n'
# Holds back all that the page asks about the vocabulary, until `release()`.
HOLD_BACK = """
  const [{ send }, held] = [WebSocket.prototype, []];
  WebSocket.prototype.send = function (text) {
    if (text.includes('"vocabulary"')) held.push(() => send.call(this, text));
    else send.call(this, text);
  };
  window.release = () => {
    WebSocket.prototype.send = send;
    for (const request of held) request();
  };
"""


def teach(folder, label="up", recording=None):
    Library.of(Path(folder)).keep(recording or take(0), label)
    retrain(Library.of(Path(folder)))


def served_text(served, **fields):
    return served.command("vocabulary", **fields)["text"]


def compose(page):
    """Turn to Compose, once the page has turned to the saved gestures by itself."""
    page.wait_for_selector(".gesture")
    page.get_by_role("tab", name="Compose").click()


@pytest.fixture(scope="module")
def running(module_folder):
    """A server with two gesture sets: up for a body, and fist for a glove."""
    t = np.arange(150) / 50
    bend = Recording.of(t, Layout(channel_names=("bend",)), channels=np.exp(-((4 * t - 6) ** 2)))
    teach(module_folder / "streamrec-data")
    teach(module_folder / "streamrec-data/.sets/glove", "fist", bend)
    with page_server("ui") as served:
        yield served.wait_for_daemon()


@pytest.fixture
def served(running):
    """That server, with empty vocabularies."""
    for name in ("main", "glove"):
        if served_text(running, set=name):
            running.command("vocabulary", set=name, text="")
    return running


def test_the_example_is_valid_for_any_gestures_and_the_roles_are_explained(browser, served):
    with opened(browser, served.url) as page:
        compose(page)
        page.click("#roles summary")
        assert page.locator("#roles dt").all_inner_texts() == ["S", "VI", "VT", "O", "A"]
        page.get_by_role("button", name="Start from an example").click()
        page.wait_for_selector("#verdict.good")
        look(page, "compose-example")
        assert "# S, the subject" in served_text(served)
        for labels in (["twice"], ["twice", "twice_over", 'a "b" \\ #c'], ["é", "S", "x"]):
            make = "async (labels) => (await import('/example.js')).exampleVocabulary(labels)"
            vocabulary = Vocabulary.parse(page.evaluate(make, labels))
            vocabulary.check(labels)
            assert len(vocabulary.words) == 2


def test_what_is_typed_before_the_vocabulary_has_loaded_is_applied(browser, served):
    with opened(browser, served.url) as page:
        page.add_init_script(HOLD_BACK)
        for text, verdict in ((RIGHT, "Applied"), ("# mine", "changed since")):
            page.reload()
            compose(page)
            page.fill("#vocabulary", text)
            page.evaluate("release()")
            page.wait_for_selector(f"#verdict:has-text('{verdict}')")
            assert page.input_value("#vocabulary") == text
            assert served_text(served) == RIGHT  # and text that was never shown is not replaced
        page.get_by_role("button", name="Load the other text").click()
        page.wait_for_function("(text) => vocabulary.value === text", arg=RIGHT)


def test_a_draft_outlasts_reloads_and_restarts_and_stays_with_its_folder(browser):
    def start(data):
        return servers.enter_context(page_server("ui", "--data", data, "--port", port))

    teach("mine")
    shutil.copytree("mine", "other")
    with ExitStack() as servers:
        port = free_port("tcp")
        url = start("mine").url
        with opened(browser, url) as page:
            compose(page)
            page.fill("#vocabulary", WRONG)
            page.reload()
            compose(page)
            page.wait_for_selector("#verdict:has-text('line 2')")
            assert page.input_value("#vocabulary") == WRONG
            assert page.inner_text("#fault").startswith("Pattern 'two'")
            look(page, "compose-draft")
            with page.context.new_page() as later:  # as `streamrec ui` opens one at each start
                later.goto(url)
                compose(later)
                later.wait_for_selector("#verdict:has-text('line 2')")

            servers.close()
            page.wait_for_selector(".light.dead")
            page.fill("#vocabulary", RIGHT)
            page.wait_for_selector("#verdict:has-text('Your text is kept')")
            served = start("other")
            page.wait_for_selector("#sample:visible")
            assert served_text(served) == page.input_value("#vocabulary") == ""

            servers.close()
            served = start("mine")
            page.wait_for_selector("#verdict.good")
            assert served_text(served) == page.input_value("#vocabulary") == RIGHT

            page.fill("#vocabulary", WRONG)
            page.get_by_role("button", name="Discard my changes").click()
            page.reload()
            compose(page)
            page.wait_for_function("(text) => vocabulary.value === text", arg=RIGHT)


def test_each_gesture_set_has_its_own_vocabulary_and_draft(browser, served):
    def turn_to(name):
        page.get_by_role("tab", name="Teach").click()
        page.select_option("#set", name)
        page.get_by_role("tab", name="Compose").click()

    with opened(browser, served.url) as page:
        page.wait_for_selector("#set option[value=glove]", state="attached")
        turn_to("main")
        page.fill("#vocabulary", WRONG)
        page.wait_for_selector("#verdict.bad")
        turn_to("glove")
        page.get_by_role("button", name="Start from an example").click()
        page.wait_for_selector("#verdict.good")
        look(page, "compose-sets")
        assert '["fist", "fist"]' in served_text(served, set="glove")
        turn_to("main")
        assert page.input_value("#vocabulary") == WRONG
        assert served_text(served, set="main") == ""
