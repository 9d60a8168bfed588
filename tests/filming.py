"""Videos for tests of the camera, and MediaPipe's files."""

import shutil
import subprocess
import tarfile

import numpy as np
import pytest

from streamrec.camera.assets import VERSIONS

# In this video, at this time, a signer who is seen from the hips up raises the right hand alone.
VIDEO, MOMENT_S = "samples/videos/yes.mkv", 1.0


def unpack_mediapipe(folder):
    """Put the pinned packages from npm in a folder, unless they are there."""
    for name, version in VERSIONS.items():
        if not (folder / name).is_dir():
            if not (npm := shutil.which("npm")):
                pytest.skip("needs npm to fetch MediaPipe")
            command = [npm, "pack", "--silent", f"@mediapipe/{name}@{version}"]
            packed = folder / subprocess.check_output(command, cwd=folder, text=True).strip()
            with tarfile.open(packed) as archive:
                archive.extractall(folder, filter="data")
            (folder / "package").rename(folder / name)
            packed.unlink()
    return folder


def pictures_of(path):
    pytest.importorskip("cv2")
    from streamrec.camera.pictures import from_video

    return [picture for _, picture in from_video(path)]


def plain(brightness, count=10):
    """Pictures with nobody in them."""
    return count * [np.full((480, 640, 3), brightness, np.uint8)]


def write_video(path, pictures, fps=30):
    """Write an .avi, which appears whole."""
    cv2 = pytest.importorskip("cv2")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, size = path.with_name(f".{path.name}"), pictures[0].shape[1::-1]
    writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return draft.replace(path)
