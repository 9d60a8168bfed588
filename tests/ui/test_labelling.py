"""The Label tab in Chromium: its buttons, its edits, and what survives a restart."""

from browsing import opened, page_server
from repeating import joined, take
from streamrec.files import write_labels, write_recording
from streamrec.recording import Span

# Clicks a button, and lists those of the tab that can be clicked before anything else has run.
CLICK = """(id) => {
  document.getElementById(id).click();
  const usable = [...document.querySelectorAll("#label button:enabled")];
  return usable.filter((button) => button.checkVisibility()).map((button) => button.innerText);
}"""


def test_buttons_follow_every_change_at_once(browser):
    write_recording(joined([take(0), take(1)])[0], "day.csv")
    write_labels([Span(0.8, 4.2, "up")], "day.labels.csv")
    with page_server("ui", "day.csv") as served, opened(browser, served.url) as page:
        page.wait_for_selector("#tally:text-is('1 labelled')")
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
