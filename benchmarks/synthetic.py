"""Made-up gestures of any number of joints, for measuring cost. They say nothing about accuracy."""

import numpy as np

from streamrec.frames import Layout
from streamrec.recording import Example, Recording, Span

RATE, REST_FRAMES = 50, 25


def clip(gesture: int, joints: int, rng: np.random.Generator) -> Recording:
    """About a second of a smooth loop that `gesture` decides, between two rests."""
    waves = np.random.default_rng(gesture).normal(0, 0.1, (3, joints, 3))
    phase = (1 - np.cos(np.linspace(0, np.pi, rng.integers(45, 60)))) / 2
    path = np.tensordot(np.sin(np.pi * np.outer(phase, [1, 2, 3])), waves, 1)
    path = np.pad(path * rng.uniform(0.9, 1.1), ((REST_FRAMES, REST_FRAMES), (0, 0), (0, 0)))
    path += np.linspace(0.5, 1.5, 3 * joints).reshape(joints, 3) + rng.normal(0, 0.001, path.shape)
    layout = Layout(tuple(f"marker{joint}" for joint in range(joints)))
    return Recording.of(np.arange(len(path)) / RATE, layout, path)


def clips(gestures: int, joints: int, each: int, seed: int = 0) -> list[Example]:
    rng = np.random.default_rng(seed)
    return [
        Example(f"{take}.npz", clip(gesture, joints, rng), f"gesture{gesture}")
        for gesture in range(gestures)
        for take in range(each)
    ]


def stream(gestures: int, joints: int, count: int) -> Example:
    """`count` gestures, one after another."""
    rng, parts, spans, frames = np.random.default_rng(1), [], [], 0
    for gesture in rng.integers(gestures, size=count):
        parts.append(clip(gesture, joints, rng))
        start, frames = frames + REST_FRAMES, frames + len(parts[-1].t)
        spans.append(Span(start / RATE, (frames - REST_FRAMES) / RATE, f"gesture{gesture}"))
    values = np.concatenate([part.values for part in parts])
    recording = Recording(np.arange(frames) / RATE, values, parts[0].layout)
    return Example("stream.npz", recording, spans=tuple(spans))
