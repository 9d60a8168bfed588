"""A video as the camera, with the real MediaPipe."""

from pathlib import Path

import numpy as np
import pytest

from browsing import NARROW, chromium, fetch, look, opened, page_server, timeline_box
from filming import MOMENT_S, VIDEO
from serving import COMPILE_S, free_address, until
from streamrec.camera.joints import POSE
from streamrec.client import Client, Pose
from streamrec.files import read_recording

pytestmark = pytest.mark.slow

FAKE_CAMERA = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]


@pytest.fixture(scope="module")
def filming(shared, tmp_path_factory):
    """A browser whose camera shows the video's moment."""
    still = tmp_path_factory.mktemp("camera") / "still.mjpeg"
    options = [*FAKE_CAMERA, f"--use-file-for-fake-video-capture={still}"]
    cv2 = pytest.importorskip("cv2")
    video = cv2.VideoCapture(str(shared / VIDEO))
    video.set(cv2.CAP_PROP_POS_MSEC, 1000 * MOMENT_S)
    still.write_bytes(
        2 * cv2.imencode(".jpg", cv2.resize(video.read()[1], (640, 480)))[1].tobytes()
    )
    video.release()
    with chromium(*options, "--enable-unsafe-swiftshader") as browser:
        yield browser


@pytest.fixture(scope="module")
def served(module_folder, mediapipe):
    with page_server("ui", "--mediapipe", mediapipe) as server:
        yield server.wait_for_daemon()


def pose_of(served, stream, wanted):
    with Client(served.publish, streams=stream, topics="pose", max_age_s=None) as client:

        def suitable():
            pose = client.receive(0.1)
            if isinstance(pose, Pose):
                values = np.frombuffer(pose.values, "<f4")
                parts = values.reshape(-1, 3) if pose.joints else values
                named = dict(zip(pose.joints or pose.channel_names, parts, strict=True))
                return wanted(named) and named

        return until(suitable, COMPILE_S)


def freeze(page):
    """Stop MediaPipe, which keeps a core busy where there is no GPU."""
    page.evaluate("""() => {
      for (const { prototype } of [window.Pose, window.Hands].filter(Boolean)) {
        prototype.send = () => new Promise(() => {});
      }
    }""")


def sees(joint):
    return lambda joints: np.isfinite(joints.get(joint, np.nan)).all()


def test_the_webcam_gives_joints_in_metres_and_the_right_hand_is_the_right(filming, served):
    with opened(filming, served.url) as page:
        sent = []
        page.on("request", lambda request: sent.append(len(request.post_data_buffer or b"")))
        page.get_by_role("tab", name="Source").click()
        page.select_option("#mode", "both")
        page.click("#webcam")
        joints = pose_of(served, "webcam", sees("right_index_tip"))
        page.evaluate("mode.value = 'hands'; mode.onchange()")  # clicks would wait for the tracker
        hands = pose_of(served, "webcam", lambda j: len(j) == 42 and sees("right_index_tip")(j))
        freeze(page)
        look(page, "webcam")
        page.get_by_role("tab", name="Source").click()
        page.click("#stop-camera")
        page.wait_for_selector(".picture", state="detached")
    (nose, left, right, wrist), body = (
        [list(joints.values())[POSE.index(name)] for name in names]
        for names in (("nose", "left_shoulder", "right_shoulder", "right_wrist"), POSE)
    )
    assert 0.2 < left[1] - right[1] < 0.5  # the left is towards +Y
    assert nose[2] > left[2] and nose[0] > left[0] and wrist[1] < nose[1]
    assert np.linalg.norm(joints["right_index_tip"] - wrist) < 0.25
    assert np.isnan(body[POSE.index("left_ankle")]).all()
    assert 0.03 < np.linalg.norm(hands["right_index_1"] - list(hands.values())[21]) < 0.15
    raised, other = hands["right_index_1"], hands["left_index_1"]
    assert raised[1] < 0 and not other[2] > raised[2]
    assert max(sent) < 1000  # no picture


# Clicks "Use what there is" as soon as a few pictures have been tracked.
STOP_EARLY = """() => new MutationObserver(() => {
  const stop = [...toast.children].find((child) => child.textContent === "Use what there is");
  if (toast.querySelector("progress")?.value > 0.03) stop.click();
}).observe(toast, { attributeFilter: ["value"], subtree: true })"""


def test_a_video_is_labelled_and_its_joints_are_the_native_trackers(
    filming, served, module_folder, shared, tracking
):
    data = module_folder / "streamrec-data"
    with opened(filming, served.url) as page:
        page.get_by_role("tab", name="Label").click()
        page.evaluate(STOP_EARLY)
        page.set_input_files("#files", shared / VIDEO)
        page.wait_for_selector("#title:text-is('yes.csv')")
        box = timeline_box(page)
        page.mouse.move(box["x"] + 20, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 200, box["y"] + 50)
        page.mouse.up()
        look(page, "video")
        page.get_by_role("button", name="Save and teach").click()
        until((data / "yes.labels.csv").exists, COMPILE_S)
    recording = read_recording(data / "yes.npz")
    nose, left, right = (recording.positions[0, index] for index in (0, 11, 12))
    assert np.diff(recording.t) == pytest.approx(0.04)
    assert 0.2 < left[1] - right[1] < 0.5 and nose[2] > left[2]
    native = read_recording(shared / VIDEO)
    assert native.layout == recording.layout
    apart = np.linalg.norm(native.positions[0] - recording.positions[0], axis=1)
    assert np.nanmedian(apart) < 0.04


# Tracks a video's first frames, on a computer whose clock runs `pace` times as fast.
STEP_THROUGH = """async (pace) => {
  const { Picture, trackVideo } = await import("/camera.js");
  performance.now = () => pace * Performance.prototype.now.call(performance);
  const picture = new Picture(false);
  await picture.open(document.getElementById("film").files[0]);
  let frames = 0;
  const { csv } = await trackVideo(picture, "body", () => frames++ < 5);
  return csv[0].trim().split("\\n").slice(1);
}"""
# Plays a video as the camera, with a seek after each frame. Gives MediaPipe's times, and its finds.
JUMP_ABOUT = """async (seeks) => {
  const { Camera } = await import("/camera.js");
  const camera = new Camera("body", document.getElementById("film").files[0]);
  const [{ picture }, { send }, times, found] = [camera, Pose.prototype, [], []];
  picture.video.play = () => picture.seek(seeks.shift());
  Pose.prototype.send = async function (input, at) {
    times.push(at);
    await send.call(this, input, at);
    if (!seeks.length) return camera.stop();
    await picture.seek(seeks.shift());
  };
  await camera.run((frame) => found.push(Boolean(frame.page_landmarks.body)));
  return [times, found];
}"""


def test_a_video_is_smoothed_by_its_own_time(filming, served, shared):
    with opened(filming, f"{served.url}/phone.html") as page:
        page.evaluate("document.body.innerHTML = '<input type=file id=film>'")
        page.set_input_files("#film", shared / VIDEO)
        fast, slow = (page.evaluate(STEP_THROUGH, pace) for pace in (0.01, 10))
        assert fast == slow and len({row.partition(",")[2] for row in fast}) > 1
        times, found = page.evaluate(JUMP_ABOUT, [0.25, 0.75, 0.75, 0.25, 0.5])
    assert np.diff(times) == pytest.approx([500, 1, 10_000, 250]) and found == 5 * [True]


def test_view_takes_mediapipes_files_from_a_folder():
    options = "--endpoint", free_address("tcp"), "--mediapipe", "my-copy"
    with page_server("view", *options) as served:
        assert b"my-copy" in fetch(f"{served.url}/mediapipe/pose", b"")[1]


# The other tests run MediaPipe's networks in WebAssembly. This has them run as shaders.
PRETEND_A_GPU = """() => {
  const { getParameter } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.getParameter = function (name) {
    const value = getParameter.call(this, name);
    return /swiftshader|llvmpipe/i.test(value) ? "a GPU" : value;
  };
}"""


def test_a_phones_camera_sends_joints_with_a_gpu(filming, served):
    with opened(filming, served.call("open_phone")["url"], NARROW) as phone:
        phone.evaluate(PRETEND_A_GPU)
        phone.click("#camera")
        assert len(pose_of(served, "phone", lambda joints: len(joints) == 33)) == 33
        freeze(phone)
        phone.wait_for_selector("#state.good")
        look(phone, "phone-camera")


def test_a_camera_that_cannot_start_says_why(filming):
    with page_server("ui") as served, opened(filming, served.url) as page:
        page.get_by_role("button", name="Use the webcam").click()
        page.wait_for_selector("#toast.bad:has-text('--mediapipe takes a folder')")
        look(page, "no-mediapipe")
        page.evaluate("""() => {
          navigator.mediaDevices.getUserMedia = async () => {
            throw new DOMException("", "NotAllowedError");
          };
        }""")
        page.click("#webcam")
        page.wait_for_selector("#toast.bad:has-text('camera is blocked')")
        Path("broken.mp4").write_text("no video")
        page.set_input_files("#video", "broken.mp4")
        page.wait_for_selector("#toast.bad:has-text('cannot play broken.mp4')")
        assert not page.query_selector(".picture")
