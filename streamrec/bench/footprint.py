"""The time and memory that starting and learning take, on simulated motion."""

import gc
import multiprocessing
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import median

import numpy as np

from streamrec.bench import processes
from streamrec.bench.report import Measurement
from streamrec.bench.retraining import seconds_to_serve, simulated_take
from streamrec.bench.workload import Workload
from streamrec.client.children import free_address
from streamrec.model import train
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Example
from streamrec.simulation import RATE, training_examples

STREAMS = 200


def serving(work: Workload) -> list[Measurement]:
    return [
        Measurement(
            "The daemon is ready after", median(_seconds_to_start(work) for _ in range(3)), "s"
        ),
        Measurement("A stream's recogniser takes", _bytes_a_stream(work) / 1e3, "kB"),
    ]


def learning(
    progress: Callable[[str], None],
    served: tuple[int, ...] = (14, 100),
    gestures: int = 200,
    hours: float = 2,
) -> list[Measurement]:
    figures = []
    for count in served:
        progress(f"teaching gesture number {count}")
        name = f"From a take to gesture number {count} being served"
        figures.append(Measurement(name, seconds_to_serve(count), "s"))
    for what, job in (
        (f"{gestures} gestures", (gestures, 0.0)),
        (f"on {hours:g} hours", (0, hours)),
    ):
        progress(f"training {what}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak = pool.submit(_train, *job).result()
        figures.append(Measurement(f"Training {what} takes", seconds, "s"))
        figures += [Measurement("  and at its peak", peak / 1e6, "MB")] * bool(peak)
    return figures


def _seconds_to_start(work: Workload) -> float:
    began = time.perf_counter()
    with processes.daemon(work.model_path, free_address("udp")):
        return time.perf_counter() - began


def _bytes_a_stream(work: Workload) -> float:
    frames = work.frames(work.count(2), "")
    gc.collect()
    tracemalloc.start()
    recognizers = [Recognizer(work.model) for _ in range(STREAMS)]
    for recognizer in recognizers:
        for frame in frames:
            recognizer.step(frame.t or 0.0, frame.layout, frame.values)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / STREAMS


def _train(gestures: int, hours: float) -> tuple[float, int]:
    """The seconds, and this process's greatest memory in bytes where the system tells."""
    examples = [
        Example("", simulated_take(g, take), f"g{g}") for g, take in np.ndindex(gestures, 2)
    ]
    lessons = training_examples() if hours else []
    while sum(len(example.recording.t) for example in examples) < hours * 3600 * RATE:
        lesson = lessons[len(examples) % len(lessons)]
        copy = replace(lesson.recording, values=lesson.recording.values.copy())
        examples.append(replace(lesson, recording=copy))
    began = time.perf_counter()
    train(examples)
    seconds = time.perf_counter() - began
    if sys.platform == "win32":
        return seconds, 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
