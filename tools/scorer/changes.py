"""Simulated changes to real takes: other sensors, other habits, and clips joined into streams."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from streamrec.frames import Layout
from streamrec.recording import Recording, Span
from tools.scorer.datasets import BODY, Take

Random = np.random.Generator
SIX_AXES = Layout(
    channel_names=tuple(f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz")
)
ARMS = [
    [BODY.joints.index(f"{side}_{joint}") for joint in ("upper_arm", "forearm", "hand")]
    for side in ("left", "right")
]
LEGS = [index for index, name in enumerate(BODY.joints) if name.endswith(("shin", "foot"))]


def step_of(take: Take) -> float:
    return float(np.median(np.diff(take.recording.t)))


def continuous(take: Take) -> Take:
    """Return the take with no jumps in the signs of its quaternions, so that they blend."""
    values = take.recording.values.copy()
    turns = take.recording.layout.split(values)[1]
    turns *= np.where(turns[:1, :, :1] < 0, -1, 1)
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(2) < 0, -1, 1), axis=0)[..., None]
    return take.with_values(values)


def resampled(take: Take, step: float, pace: float = 1.0) -> Take:
    """Return the take from time zero, `pace` times as fast, with a frame every `step` seconds."""
    old = (take.recording.t - take.recording.t[0]) / pace
    t = np.arange(0, max(old[-1], 3 * step) + step / 2, step)
    at = np.interp(t, old, np.arange(len(old)))
    whole = np.minimum(at.astype(int), len(old) - 2)
    a, b = take.recording.values[whole], take.recording.values[whole + 1]
    values = a + (at - whole).astype(np.float32)[:, None] * (b - a)

    def moved(spans: Sequence[Span]) -> tuple[Span, ...]:
        first = take.recording.t[0]
        return tuple(Span((a - first) / pace, (b - first) / pace, label) for a, b, label in spans)

    recording = Recording(t, values, take.recording.layout)
    return replace(
        take, recording=recording, spans=moved(take.spans), unscored=moved(take.unscored)
    )


def smaller(take: Take, share: float) -> Take:
    """Return the take with each gesture shrunk towards the line from its start to its end."""
    t, values = take.recording.t, take.recording.values.copy()
    for start, end, _ in take.spans:
        own = values[np.searchsorted(t, start) : np.searchsorted(t, end, "right")]
        straight = np.linspace(own[0], own[-1], len(own))
        own[...] = straight + share * (own - straight)
    return take.with_values(values)


def jittered(take: Take, metres: float, random: Random) -> Take:
    """Return the take as a worse tracker would see its joints: with quick noise and slow drift."""
    values = take.recording.values.copy()
    positions = take.recording.layout.split(values)[0]
    if metres and positions.size:
        noise = random.standard_normal(positions.shape, np.float32)
        positions += metres * (noise + 3 * gaussian_filter1d(noise, 3, axis=0))
    return take.with_values(values)


def turned(take: Take, turn: Rotation) -> Take:
    """Return the take with every three numbers turned: joints, or an inertial sensor's axes."""
    return take.with_values(
        take.recording.values.reshape(-1, 3) @ turn.as_matrix().T.astype(np.float32)
    )


def joined(clips: Sequence[Take], random: Random) -> Take:
    """Return clips of one rate as a stream. One eases into the next, at once or after a rest."""
    step, layout = step_of(clips[0]), clips[0].recording.layout
    hurried, pieces, spans, count = random.random() < 0.3, [], [], 0
    last = clips[-1].recording.values[-1]
    for clip in clips:
        values = clip.recording.values.copy()
        turns, before = layout.split(values)[1], layout.split(last)[1]
        turns *= np.where((turns[0] * before).sum(axis=1) < 0, -1, 1)[:, None]
        ease, rest = (0.35, 0.1) if hurried else (0.9, 1.0)
        shares = np.linspace(0, 1, 2 + round(ease * random.uniform(0.6, 1.4) / step))[1:]
        shares = np.pad(shares, random.integers(1 + round(rest / step), size=2), "edge")
        bridge = last + (np.sin(np.pi / 2 * shares) ** 2)[:, None] * (values[0] - last)
        tremor = np.median(np.abs(np.diff(values, 2, axis=0)), axis=0) / 4
        pieces += [bridge + tremor * random.standard_normal(bridge.shape), values]
        shift = (count + len(bridge)) * step - clip.recording.t[0]
        spans += [Span(start + shift, end + shift, label) for start, end, label in clip.spans]
        count, last = count + len(bridge) + len(values), values[-1]
    values = np.concatenate(pieces, dtype=np.float32)
    return Take(Recording(step * np.arange(count, dtype=float), values, layout), tuple(spans))


def frozen(clip: Take, seconds: float, random: Random) -> Take:
    """Return the clip with a hold where it is farthest from its start. Its span is the hold."""
    values, step = clip.recording.values, step_of(clip)
    relative = values - values[0]
    if clip.recording.layout == BODY:
        joints = relative.reshape(len(values), -1, 3)
        relative = (joints - joints.mean(axis=1, keepdims=True)).reshape(values.shape)
    away = gaussian_filter1d(np.linalg.norm(relative, axis=1), 0.1 / step)
    apex, count = int(np.clip(away.argmax(), 1, len(values) - 2)), round(seconds / step)
    noise = random.standard_normal((count, values.shape[1]))
    drift = gaussian_filter1d(noise, 0.4 / step, axis=0) * np.sqrt(1.4 / step)
    hold = values[apex] + random.uniform(0.001, 0.006) * (drift - drift[0] + noise / 2)
    values = np.concatenate([values[:apex], hold, values[apex:]], dtype=np.float32)
    span = Span(apex * step, (apex + count) * step, f"{clip.spans[0].label} held")
    return Take(
        Recording(step * np.arange(len(values), dtype=float), values, clip.recording.layout),
        (span,),
    )


def grafted(stream: Take, carrier: Take) -> Take | None:
    """Return a body's ordinary motion, whose arms leave it to make the stream's gestures.

    Only gestures of the arms are kept, each on the arms that make it. Both takes have one rate.
    """
    count = min(len(stream.recording.t), len(carrier.recording.t))
    t, own = stream.recording.t[:count], stream.recording.positions[:count]
    body, spans = carrier.recording.positions[:count].copy(), []
    turn = _facing(body) / _facing(own)
    bones = [np.diff(own[:, arm], axis=1) for arm in ARMS]
    weights = np.zeros((2, count))
    for span in (span for span in stream.spans if span.end < t[-1]):
        during = (span.start <= t) & (t <= span.end)
        reaches = np.array([np.linalg.norm(np.ptp(b[during].sum(axis=1), axis=0)) for b in bones])
        if 3 * np.ptp(own[during][:, LEGS], axis=0).max() < reaches.max():
            spans.append(span)
            outside = np.maximum(span.start - t, t - span.end)
            moves = reaches > reaches.max() / 3
            weights[moves] = np.maximum(weights[moves], np.clip(1.2 - outside / 0.4, 0, 1))
    for arm, gesture, weight in zip(ARMS, bones, np.sin(np.pi / 2 * weights) ** 2, strict=True):
        ordinary = np.diff(body[:, arm], axis=1)
        mixed = ordinary + weight[:, None, None] * (_about_z(gesture, turn) - ordinary)
        body[:, arm[1:]] = body[:, arm[:1]] + np.cumsum(mixed, axis=1)
    return Take(Recording.of(t, BODY, body), tuple(spans)) if spans else None


def standing(take: Take, other: Take) -> Take:
    """Return a body that keeps another take's first posture, and moves its arms as this one does.

    Much of what people do all day is like that, and little of what was recorded as ordinary is.
    """
    own = take.recording.positions
    body = np.tile(other.recording.positions[0], (len(own), 1, 1))
    for arm in ARMS:
        bones = _about_z(np.diff(own[:, arm], axis=1), _facing(body) / _facing(own))
        body[:, arm[1:]] = body[:, arm[:1]] + np.cumsum(bones, axis=1)
    return take.with_values(body)


def inertial(take: Take, gravity: bool) -> Take:
    """Return what a six-axis sensor on the first tracked controller would read."""
    take = resampled(continuous(take), 1 / 50)
    t, turn = (
        take.recording.t,
        Rotation.from_quat(take.recording.rotations[:, 0], scalar_first=True),
    )
    path = gaussian_filter1d(
        take.recording.positions[:, 0].astype(float), 1.2, axis=0, mode="nearest"
    )
    force = np.gradient(np.gradient(path, t, axis=0), t, axis=0) + np.array([0, 0, 9.81 * gravity])
    speeds = (turn[:-1].inv() * turn[1:]).as_rotvec() * 50
    return take.with_values(np.c_[turn.inv().apply(force), np.r_[speeds[:1], speeds]], SIX_AXES)


def without_gravity(take: Take) -> Take:
    """Return a six-axis take less the slow part of its acceleration."""
    values = take.recording.values.copy()
    values[:, :3] -= gaussian_filter1d(values[:, :3], 0.5 / step_of(take), axis=0, mode="nearest")
    return take.with_values(values)


def _about_z(bones: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Each frame's bones, turned about the vertical by a unit complex number."""
    flat = (bones[..., 0] + 1j * bones[..., 1]) * turns[:, None]
    return np.stack([flat.real, flat.imag, bones[..., 2]], axis=-1)


def _facing(body: np.ndarray) -> np.ndarray:
    """Unit complex numbers that turn with a body's shoulders."""
    across = gaussian_filter1d(
        body[:, ARMS[0][0]] - body[:, ARMS[1][0]], 10, axis=0, mode="nearest"
    )
    return np.asarray(np.exp(1j * np.arctan2(across[:, 1], across[:, 0])))
