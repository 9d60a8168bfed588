"""A phone, as Chromium emulates its sensors, joining over HTTPS."""

import numpy as np
import pytest

from browsing import NARROW, look, opened, page_server
from serving import until
from streamrec.client import Client, Pose

SENSORS = ("accelerometer", "linear-acceleration", "gyroscope")


def test_a_phone_joins_by_its_code_and_sends_in_si_units(browser):
    with page_server("ui") as served, opened(browser, served.url) as page:
        page.get_by_role("button", name="Use a phone").click()
        page.wait_for_function("document.getElementById('phone-code').naturalWidth > 0")
        look(page, "invitation")
        with (
            opened(browser, page.inner_text("#phone-url"), NARROW) as phone,
            Client(served.publish, streams="phone", topics="pose", max_age_s=None) as client,
        ):
            emulator = phone.context.new_cdp_session(phone)
            for kind, xyz in zip(SENSORS, ((1, 2, 12.8), (1, 2, 3), (0.5, 1, 1.5)), strict=True):
                emulator.send("Emulation.setSensorOverrideEnabled", {"enabled": True, "type": kind})
                reading = {"xyz": dict(zip("xyz", xyz, strict=True))}
                emulator.send(
                    "Emulation.setSensorOverrideReadings", {"type": kind, "reading": reading}
                )
            phone.click("#sensors")
            phone.wait_for_selector("#state:has-text('Sending as phone')")
            page.wait_for_selector("#teach")
            pose = until(lambda: isinstance(got := client.receive(0.1), Pose) and got)
            assert pose.channel_names == ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
            assert np.frombuffer(pose.values, "<f4") == pytest.approx(
                [1, 2, 3, 0.5, 1, 1.5], abs=0.05
            )
            look(phone, "phone")
            look(page, "phone-shown")
            page.get_by_role("tab", name="Source").click()
            page.get_by_role("button", name="Close the network").click()
            phone.wait_for_selector("#state.bad")
            look(phone, "phone-closed")


def test_a_name_stays_with_its_phone_through_reloads_and_restarts(browser, tmp_path):
    def name(phone, url):
        """What the server calls a phone that opens its page afresh."""
        with phone.new_page() as page:
            page.goto(url)
            batch = "JSON.stringify({sender: crypto.randomUUID(), frames: []})"
            answer = f"fetch('frames', {{method: 'POST', body: {batch}}}).then(r => r.json())"
            return page.evaluate(answer)["stream"]

    def names(*phones):
        with page_server("ui", "--data", tmp_path) as served, opened(browser, served.url) as page:
            page.get_by_role("button", name="Use a phone").click()
            page.wait_for_function("document.getElementById('phone-code').naturalWidth > 0")
            return [name(phone, page.inner_text("#phone-url")) for phone in phones]

    with (
        browser.new_context(ignore_https_errors=True) as first,
        browser.new_context(ignore_https_errors=True) as second,
    ):
        assert names(first, first) == ["phone", "phone"]
        assert names(second, first, second) == ["phone-2", "phone", "phone-2"]
