"""A phone, as Chromium emulates its sensors, joining over HTTPS."""

import numpy as np
import pytest

from browsing import NARROW, look, opened, page_server
from serving import until
from streamrec.client import Client, Pose

pytestmark = pytest.mark.slow

SENSORS = ("accelerometer", "linear-acceleration", "gyroscope")
MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Safari/605.1.15"
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 CriOS/126.0"
ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/126.0 Mobile Safari/537.36"
SHAKE = """() => {
  const [acceleration, rotationRate] = [{ x: 1, y: 2, z: 3 }, { alpha: 90, beta: 0, gamma: -90 }];
  const sense = () => new DeviceMotionEvent("devicemotion", { acceleration, rotationRate });
  setInterval(() => dispatchEvent(sense()), 20);
}"""
# Safari's prompt for the sensors, which `answer` answers, and a record of the wake locks.
PROMPT_AND_LOCKS = """() => {
  DeviceMotionEvent.requestPermission = () => new Promise((done) => (window.answer = done));
  window.locks = [];
  navigator.wakeLock.request = async () => {
    const lock = { held: true, release: async () => (lock.held = false) };
    locks.push(lock);
    return lock;
  };
  window.turn = (hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    if (hidden) for (const lock of locks) lock.held = false;
    document.dispatchEvent(new Event("visibilitychange"));
  };
}"""


@pytest.fixture(scope="module")
def invited(module_folder):
    """A server, and the address at which phones join it."""
    with page_server("ui") as served:
        yield served, served.wait_for_daemon().call("open_phone")["url"]


def next_pose(served, stream):
    with Client(served.publish, streams=stream, topics="pose", max_age_s=None) as client:
        return until(lambda: isinstance(got := client.receive(0.1), Pose) and got)


def test_a_phone_joins_by_its_code_and_sends_in_si_units(browser):
    with page_server("ui") as served, opened(browser, served.url) as page:
        page.get_by_role("button", name="Use a phone").click()
        page.wait_for_function("document.getElementById('phone-code').naturalWidth > 0")
        look(page, "invitation")
        with opened(browser, page.inner_text("#phone-url"), NARROW) as phone:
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
            pose = next_pose(served, "phone")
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


@pytest.mark.parametrize(
    ("agent", "touches", "sign"),
    [(ANDROID, 5, 1), (IPHONE, 5, -1), (MAC, 5, -1), (MAC, 0, 1)],
    ids=["android", "iphone", "ipad", "mac"],
)
def test_the_acceleration_of_iphones_and_ipads_is_reversed(browser, invited, agent, touches, sign):
    served, url = invited
    with opened(browser, url, NARROW) as phone:
        phone.add_init_script(
            f"Object.defineProperty(navigator, 'userAgent', {{ value: {agent!r} }});"
            f"Object.defineProperty(navigator, 'maxTouchPoints', {{ value: {touches} }});"
        )
        phone.reload()
        phone.evaluate(SHAKE)
        phone.click("#sensors")
        named = phone.wait_for_function("/^Sending as (.+)[.]$/.exec(state.textContent)?.[1]")
        pose = next_pose(served, named.json_value())
    expected = [sign, 2 * sign, 3 * sign, np.pi / 2, 0, -np.pi / 2]
    assert np.frombuffer(pose.values, "<f4") == pytest.approx(expected)


def test_the_screen_stays_on_from_the_tap_until_stop(browser, invited):
    def held(script="null"):
        phone.evaluate(script)
        return phone.evaluate("locks.filter((lock) => lock.held).length")

    with opened(browser, invited[1]) as phone:
        phone.evaluate(PROMPT_AND_LOCKS)
        phone.evaluate(SHAKE)
        phone.click("#sensors")
        assert held() == 1  # while the prompt is still open
        assert held("answer('denied')") == 0
        for _ in range(2):
            phone.click("#sensors")
            assert held("answer('granted')") == 1
        assert (held("turn(true)"), held("turn(false)")) == (0, 1)
        phone.click("#stop")
        assert (held(), held("turn(true)"), held("turn(false)")) == (0, 0, 0)


def test_a_name_stays_with_its_phone_through_reloads_and_restarts(browser, tmp_path):
    def name(phone, url):
        """What the server calls a phone that opens its page afresh."""
        with phone.new_page() as page:
            page.goto(url)
            batch = "JSON.stringify({sender: crypto.randomUUID(), frames: []})"
            answer = f"fetch('frames', {{method: 'POST', body: {batch}}}).then(r => r.json())"
            return page.evaluate(answer)["stream"]

    def names(*phones):
        with page_server("ui", "--data", tmp_path) as served:
            url = served.wait_for_daemon().call("open_phone")["url"]
            return [name(phone, url) for phone in phones]

    with (
        browser.new_context(ignore_https_errors=True) as first,
        browser.new_context(ignore_https_errors=True) as second,
    ):
        assert names(first, first) == ["phone", "phone"]
        assert names(second, first, second) == ["phone-2", "phone", "phone-2"]
