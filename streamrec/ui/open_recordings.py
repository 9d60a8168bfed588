"""The recordings that pages have open."""

import secrets
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, find_recordings, read_recording
from streamrec.files.folders import find_labels, is_label_file
from streamrec.files.labelling import labels_beside
from streamrec.recording import Recording, Span
from streamrec.ui import motion

KEPT = 4  # recordings in memory; an earlier one is read again when it is wanted


@dataclass
class OpenRecording:
    path: Path
    reading: ReadOptions
    uploaded: bool  # a browser does not say where a file lies, so `path` is a temporary copy
    saved: tuple[Span, ...] = ()  # its labels when it was opened, or last saved
    shown: set[Span] = field(default_factory=set)  # every label that it has had since it was opened


class Overview(msgspec.Struct):
    """What the page needs to draw a recording's timeline."""

    id: str
    name: str
    path: str
    uploaded: bool
    first: float  # the time of the first frame
    last: float
    frames: int
    effort: bytes  # float32 values of `motion.effort`
    effort_s: float  # between two of those
    spans: list[dict[str, object]]  # the fields of each `Span`


class OpenRecordings:
    """Recordings by their ids. The methods read files, so call them in a thread."""

    def __init__(self) -> None:
        self._opened: dict[str, OpenRecording] = {}
        self._loaded: dict[str, Recording] = {}
        self._uploads = Path(tempfile.mkdtemp(prefix="streamrec-"))

    def close(self) -> None:
        shutil.rmtree(self._uploads, ignore_errors=True)

    def upload_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._uploads))

    def open(self, path: Path, reading: ReadOptions, uploaded: bool = False) -> str:
        """Read a recording, and return its id."""
        key = secrets.token_hex(8)
        opened = OpenRecording(path.expanduser().absolute(), reading, uploaded)
        recording = read_recording(opened.path, reading)
        opened.saved = labels_beside(opened.path, recording)  # raises for a bad label file
        self._opened[key] = opened
        self._remember(key, recording)
        return key

    def recording(self, key: str) -> Recording:
        if key not in self._opened:
            raise StreamrecError("this recording is no longer open; open it again")
        if (recording := self._loaded.get(key)) is None:
            recording = read_recording(self._opened[key].path, self._opened[key].reading)
            self._remember(key, recording)
        return recording

    def _remember(self, key: str, recording: Recording) -> None:
        self._loaded = dict([*self._loaded.items(), (key, recording)][-KEPT:])

    def overview(self, key: str) -> Overview:
        recording, opened = self.recording(key), self._opened[key]
        return Overview(
            id=key,
            name=opened.path.name,
            path=str(opened.path),
            uploaded=opened.uploaded,
            first=float(recording.t[0]),
            last=float(recording.t[-1]),
            frames=len(recording.t),
            effort=motion.effort(recording).tobytes(),
            effort_s=motion.effort_step(recording),
            spans=[span._asdict() for span in labels_beside(opened.path, recording)],
        )

    def opened(self, key: str) -> OpenRecording:
        self.recording(key)
        return self._opened[key]


def uploaded_recording(upload: Path) -> Path:
    """Return the recording in an upload's folder. A label file of another name is renamed."""
    files = sorted(upload.iterdir())
    labels = [file for file in files if is_label_file(file)]
    others = [file for file in files if file not in labels]
    if len(others) == len(labels) == 1 and not find_labels(others[0]):
        labels[0].rename(others[0].with_suffix(f".labels{labels[0].suffix}"))
    found = find_recordings([upload])
    if len(found) > 1 or len(labels) > 1:
        raise StreamrecError("choose one recording, and its label file if it has one")
    return Path(found[0])
