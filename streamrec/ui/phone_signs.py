"""The sign of a phone's acceleration.

Android follows the web standard: a phone that speeds up along +X reports a positive `acc_x`. WebKit
on iPhones and iPads passes on CoreMotion's values, which have the opposite sign on all three axes.
The gyroscopes agree. We reverse Apple's acceleration, so that phones share their gestures.

The second release did not, and noted nothing of which phone taught an example. So as long as a
model has phone examples of that release, every phone keeps its own sign, as it did then. Examples
that join those have their phone's own sign too, and are listed in FILE.
"""

import logging
from pathlib import Path

import msgspec
import numpy as np

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError

CHANNELS = ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
FILE = ".phone-signs"  # in the data folder: the identities of examples, one a line

log = logging.getLogger(__name__)


def reverse_acceleration(frame: dict[str, object]) -> dict[str, object]:
    """The frame with its acceleration negated. A camera's frame is returned as it is."""
    values = frame.get("channels")
    if frame.get("channel_names") != list(CHANNELS) or not isinstance(values, list):
        return frame
    negated = [-value if isinstance(value, int | float) else value for value in values[:3]]
    return frame | {"channels": negated + values[3:]}


class PhoneSigns:
    """Which signs a data folder's gestures have. `model` is a file that the daemon began with."""

    def __init__(self, data: Path, model: Path | None = None) -> None:
        self._data, self._model = data.absolute(), model
        self._inspected: list[tuple[Path, int]] = []  # the models, with their times
        self._native = False

    def are_native(self) -> bool:
        """Whether each phone must keep its own sign. This reads the models when they change."""
        shared = self._data / "model.npz"
        paths = [self._model or shared, shared, *sorted(self._data.glob(".personal/*/model.npz"))]
        try:
            models = [(p, p.stat().st_mtime_ns) for p in dict.fromkeys(paths) if p.is_file()]
            if models != self._inspected:
                self._inspected = models
                self._native = self._inspect([path for path, _ in models])
        except (OSError, StreamrecError) as error:
            log.warning("cannot tell which sign the phones' gestures have: %s", error)
        return self._native

    def _inspect(self, models: list[Path]) -> bool:
        from streamrec.model.examples import identity
        from streamrec.model.file import read_inputs
        from streamrec.store.folder import DataFolder
        from streamrec.store.migration import notes

        note = self._data / FILE
        listed = set(note.read_text("ascii", "replace").split()) if note.exists() else set()
        native, taught = listed | notes(DataFolder(self._data)).seen.keys(), set[str]()
        for path in models:
            examples = read_inputs(path).examples
            own = {identity(e) for e in examples if e.recording.layout.channel_names == CHANNELS}
            taught |= own
            if _is_of_second_release(path):
                native |= own
        if taught.isdisjoint(native):
            return False
        if not taught <= listed:
            try:
                with replacing(note) as file:
                    file.write("".join(f"{mark}\n" for mark in sorted(listed | taught)).encode())
            except StreamrecError as error:
                log.warning("cannot note which examples have their phone's own sign: %s", error)
        return True


def _is_of_second_release(model: Path) -> bool:
    """Whether the file was written by that release, or the one before."""
    from streamrec.model.file import Versions
    from streamrec.model.version import LAST_COUNTED

    with np.load(model, allow_pickle=False) as arrays:
        return msgspec.json.decode(arrays["model"].tobytes(), type=Versions).recipe <= LAST_COUNTED
