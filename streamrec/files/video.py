"""A video as a recording of joints. Each is tracked once, and then read from the user's cache."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from streamrec.atomic import replacing
from streamrec.camera import process
from streamrec.camera.assets import cache_folder
from streamrec.camera.joints import LAYOUTS
from streamrec.camera.landmarks import Track
from streamrec.errors import StreamrecError, printable
from streamrec.files.checks import notice, problem
from streamrec.files.npz import read_npz, write_npz
from streamrec.files.options import ReadOptions
from streamrec.recording import Recording

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
TRACKER_VERSION = 1  # raise it when tracking changes, so that videos are tracked again

log = logging.getLogger(__name__)


def is_video(path: str | Path) -> bool:
    """Return whether a file's name is that of a video."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def read_video(path: Path, options: ReadOptions) -> Recording:
    """Return the joints that `options.track` asks for, by default the body's, at each picture."""
    track: Track = "body" if options.track is None or options.track == "auto" else options.track
    if (options.rate or options.up or options.unit) and not options.assumed:
        notice(path, "is a video, so --rate, --up and --unit change nothing")
    cached = cache_folder("videos") / f"{_digest(path)}-{track}-{TRACKER_VERSION}.npz"
    try:
        recording = read_npz(cached, None)
    except (OSError, StreamrecError):
        recording = _tracked(path, track)
        with suppress(OSError, StreamrecError), replacing(cached) as out:  # it may be read-only
            write_npz(recording, out)
    if not np.isfinite(recording.values).any():
        raise problem(path, f"{'no hand' if track == 'hands' else 'nobody'} is seen in this video")
    return replace(recording, layout=options.renamed(recording.layout))


def forget_video(path: Path) -> None:
    """Erase the cached joints of a video, if there are any."""
    if path.is_file():
        for cached in cache_folder("videos").glob(f"{_digest(path)}-*.npz"):
            cached.unlink(missing_ok=True)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _tracked(path: Path, track: Track) -> Recording:
    try:
        process.check_installed()
    except StreamrecError as error:
        raise problem(path, str(error)) from None
    parts = "body and hands" if track == "both" else track
    log.info("%s", printable(f"{path}: tracking the {parts}"))
    child = process.start(process.VideoJob(str(path), track))
    try:
        reports = [
            msgspec.json.decode(line, type=process.TrackerReport) for line in child.stdout or ()
        ]
        status = child.wait()
    except msgspec.DecodeError:  # it ended within a line
        reports, status = [], -1
    finally:
        process.stop(child)
    if status:
        cause = reports[-1].problem if reports else ""
        raise problem(path, cause or f"tracking ended with status {status}")
    positions = np.frombuffer(b"".join(report.values for report in reports), "<f4")
    return Recording.of(np.array([report.t for report in reports]), LAYOUTS[track], positions)
