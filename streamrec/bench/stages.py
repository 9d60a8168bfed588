"""What each stage costs in this process, with frames back to back and so with warm caches."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

import numpy as np
import zmq

from streamrec.bench.report import Timing
from streamrec.bench.workload import Workload
from streamrec.conditioning import condition
from streamrec.daemon.publisher import Publisher
from streamrec.protocol import wire
from streamrec.recognition.recognizer import Recognizer
from streamrec.recognition.stages import proposals_in, rows_of
from streamrec.sources import find_driver
from streamrec.sources.ordering import Ordering
from streamrec.sources.urls import Url


def timed(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> list[float]:
    """The seconds that each call took, but for the first, which may have to set things up."""
    seconds = []
    for arguments in calls:
        began = perf_counter()
        function(*arguments)
        seconds.append(perf_counter() - began)
    return seconds[1:]


def time_stages(work: Workload, count: int) -> list[Timing]:
    frames, model = work.frames(count, "bench"), work.model
    steps = [(frame.t or 0.0, frame.layout, frame.values) for frame in frames]
    stages = {"Recognise: L1, L2 and L3": timed(Recognizer(model).step, steps)}

    recognizer = Recognizer(model)
    eventful = [bool(recognizer.step(*step)) for step in steps][1:]
    whole = stages["Recognise: L1, L2 and L3"]
    stages |= _in_bulk(work, count)
    stages["Recognise, when it raises an event"] = np.compress(eventful, whole).tolist()

    for name, address in (("UDP", "udp://127.0.0.1:9000"), ("serial", "serial://port")):
        url = Url.parse(address)  # never opened
        feed = find_driver(url.scheme).decoder(url).feed
        stages[f"Decode, {name}"] = timed(feed, zip(work.packets(count, "bench", address)))
    stages["Order"] = timed(Ordering(model.rate).admit, [(frame, frame.t) for frame in frames])
    stages["Publish the state"] = _publishing(recognizer, count)
    return [Timing.of(name, seconds) for name, seconds in stages.items() if seconds]


def _in_bulk(work: Workload, count: int) -> dict[str, list[float]]:
    """Seconds a frame over a whole recording, with no call from Python for each. Five runs."""
    model, whole = work.model, work.recording
    recording, p = whole.between(whole.t[0], whole.t[:count][-1]), model.parameters
    ticks = condition(recording, model.layout, model.rate)
    rows = rows_of(p.posture, ticks)
    calls: dict[str, tuple[Any, ...]] = {
        "Recognise a file": (Recognizer(model).run, recording),
        "  of which conditioning": (condition, recording, model.layout, model.rate),
        "  describing the parts": (rows_of, p.posture, ticks),
        "  the HMMs": (proposals_in, p.chains, len(p.variants), p.recipe, *rows),
    }
    return {
        name: [seconds / len(recording.t) for seconds in timed(function, [tuple(arguments)] * 6)]
        for name, (function, *arguments) in calls.items()
    }


def _publishing(recognizer: Recognizer, count: int) -> list[float]:
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
    topic = wire.topic("state", "bench")
    with context.socket(zmq.XPUB) as socket, context.socket(zmq.SUB) as subscriber:
        socket.linger = socket.sndhwm = subscriber.rcvhwm = 0
        socket.bind("tcp://127.0.0.1:*")
        publisher = Publisher(socket)
        subscriber.subscribe(topic)
        wire.connect(subscriber, publisher.endpoint)
        socket.poll(10_000)
        publisher.read_subscriptions()

        def publish(seq: int) -> None:
            label, progress, confidence = recognizer.state()
            state = {"stream": "bench", "frame": seq, "t": 0.0, "label": label}
            publisher.send(topic, seq, {**state, "progress": progress, "confidence": confidence})

        return timed(publish, zip(range(count)))
