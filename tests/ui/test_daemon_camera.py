"""The page with a camera that the daemon tracks. A video stands in for it."""

from pathlib import Path

import pytest

from browsing import PATIENT, look, opened, page_server
from filming import VIDEO, pictures_of, write_video
from serving import serving, until
from streamrec.errors import StreamrecError

pytestmark = pytest.mark.slow

HAS_PREVIEW = "document.querySelector('.picture img')?.naturalWidth === 320"


@pytest.fixture
def film(shared, tracking):
    write_video(Path("film.avi"), pictures_of(shared / VIDEO)[25:35], fps=5)
    return "camera://film.avi"


def test_the_camera_has_a_preview_and_goes_on_when_the_tab_is_closed(
    browser, film, mediapipe, monkeypatch
):
    def stream():
        status = served.command("status")
        return status["streams"].get("camera-film", {"frames": 0})

    monkeypatch.delenv("STREAMREC_MEDIAPIPE")  # the option must reach the daemon's tracker
    with page_server("ui", "--mediapipe", mediapipe, "--source", film) as served:
        with opened(browser, served.url) as page:
            page.wait_for_function(HAS_PREVIEW)
            look(page, "daemon-camera")
            page.get_by_role("tab", name="Source").click()
            page.select_option("#mode", "hands")
            page.wait_for_selector("#toast.good:has-text('camera://film.avi?track=hands')")
            page.wait_for_function(HAS_PREVIEW)
        until(lambda: stream().get("source") == "hands")
        before = stream()["frames"]
        until(lambda: stream()["frames"] > before + 3)
        with pytest.raises(StreamrecError, match="a video file that exists"):
            served.call("add_device", target="camera://absent.mp4")
        assert served.call("hello")["devices"] == [f"{film}?track=hands"]


def test_the_page_shows_the_camera_of_a_daemon_that_was_started_elsewhere(browser, film):
    with (
        serving(None, "--source", film, settings=PATIENT) as daemon,
        page_server("ui", publish=daemon.publish) as served,
        opened(browser, served.url) as page,
    ):
        page.wait_for_function(HAS_PREVIEW)
        assert served.call("preview", url="camera://0") == {"preview": None}
        page.get_by_role("tab", name="Source").click()
        page.get_by_role("button", name="Camera without this tab").click()
        page.wait_for_selector("#toast.bad:has-text('--source \"camera://0?track=body\"')")
        Path("film.avi").unlink()
        page.wait_for_selector("#trouble:has-text('video file is no longer there')")
        page.wait_for_selector(".picture", state="detached")
