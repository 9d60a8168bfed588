"""Reading a recording in the unit, and with the up axis, that a model's examples have."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from streamrec.body.stature import BodyGeometry, misfit
from streamrec.camera.joints import track_for
from streamrec.errors import StreamrecError, printable
from streamrec.files import ReadOptions, read_recording
from streamrec.model import Model
from streamrec.recording import Recording

log = logging.getLogger(__name__)


def reader(model: Model, options: ReadOptions) -> Callable[[str], Recording]:
    """What `options` say stands. Where only a person can tell, the recording is refused."""
    options = replace(options, track=options.track or track_for(model.layout))
    taught = cache(lambda: [example.recording for example in model.examples()])
    together = cache(lambda: BodyGeometry.of(*taught()))

    @cache
    def usual_ups() -> set[str]:
        """Some gestures are made lying down, or lean as seen by a tilted camera."""
        return {found.up for own in taught() if (found := misfit(BodyGeometry.of(own), together()))}

    def read(path: str) -> Recording:
        recording = read_recording(path, options)
        if model.settings.invariance == "view" or not (
            model.layout.joints and recording.layout.joints
        ):
            return recording
        if not (found := misfit(BodyGeometry.of(recording), together())):
            return recording
        up = "z" if options.up or found.up in usual_ups() else found.up
        found = found._replace(unit="m" if options.unit else found.unit, up=up)
        told = [f"--unit {found.unit}"] * (found.unit != "m") + [f"--up {up}"] * (up != "z")
        if not told:
            return recording
        if not found.sure:
            remedy = f"Give {' '.join(told)} to convert it, or --unit m --up z to leave it"
            raise StreamrecError(f"{path}: {found.cause}. {remedy}")
        log.warning("%s: %s; read as with %s", printable(path), found.cause, " ".join(told))
        index, factor = found.axes.gather(recording.layout)
        return replace(recording, values=recording.values.take(index, axis=1) * factor)

    return read
