"""A stream's live preview: its poses for subscribers, and its progress for OSC receivers."""

from __future__ import annotations

from math import inf

import numpy as np
from msgspec.structs import asdict

from streamrec.calibration import Calibration
from streamrec.daemon.announcer import Sinks
from streamrec.frames import Layout
from streamrec.protocol import wire
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Recording

PREVIEW_PERIOD_S = 0.03


class Viewers:
    """Knows which of one stream's optional messages are wanted, and publishes its poses."""

    def __init__(self, stream: str, sinks: Sinks) -> None:
        self._stream, self._publisher = stream, sinks.publisher
        self._pose_topic, self._shape_topic = (
            wire.topic("pose", stream),
            wire.topic("shape", stream),
        )
        self.state_topic = wire.topic("state", stream)
        self.want_progress = bool(sinks.osc)
        self.want_poses = self.want_states = self.want_shapes = False
        self.follow_by_name = False  # whether one, such as a robot, wants this very stream's states
        self.due = -inf  # the time of the next preview, on the stream's clock
        self._seq = 0

    def refresh(self) -> None:
        """Follow a change in the publisher's subscriptions."""
        publisher, shapes = self._publisher, self._shape_topic
        self.want_states = publisher.wants(self.state_topic)
        self.want_poses = publisher.wants(self._pose_topic)
        self.want_shapes = publisher.wants(shapes) or publisher.wants_below(shapes)
        self.follow_by_name = self.state_topic in publisher.prefixes

    def publish_pose(
        self,
        t: float,
        layout: Layout,
        values: bytes,
        calibration: Calibration | None,
        recognizer: Recognizer | None,
    ) -> None:
        """Publish a frame, calibrated, with the progress of each of the recogniser's gestures."""
        if calibration and calibration.sensors == layout.sensors:
            raw = Recording(np.array([t]), np.frombuffer(values, "<f4")[None], layout)
            with np.errstate(all="ignore"):
                values = calibration.apply(raw).values.tobytes()
        names = layout.joints, layout.sensors, layout.channel_names, layout.skeleton
        activity = recognizer.activity() if recognizer else {}
        pose = wire.Pose(self._stream, t, *names, values, activity)
        self._seq += 1
        self._publisher.send(self._pose_topic, self._seq, asdict(pose))
