"""Time from a frame to its state, with a journal and without one.

    python benchmarks/journal.py

A simulated suit performs the demo's words at four times its pace, so that events come thick.
"""

import tempfile
import time
from contextlib import closing

import numpy as np

from streamrec.client import Client, Event, State
from streamrec.client.children import free_address, running
from streamrec.simulation import demo_vocabulary, perform
from streamrec.sources import open_sender
from streamrec_models import demo_model_path

PAUSE_S = 0.005
SETTLE_S = 5.0  # in which the journal's process starts


def measure(*options: str) -> tuple[np.ndarray, int]:
    """Return each frame's seconds until its state, and the number of events."""
    udp, publish, seconds, events = free_address("udp"), free_address("tcp"), [], 0
    frames = list(perform(list(demo_vocabulary().patterns), seed=1).recording.frames("a"))[:3000]
    arguments = str(demo_model_path()), f"--source={udp}", f"--publish={publish}", *options
    with (
        running("streamrec", "serve", *arguments),
        Client(publish, topics=("state", "l1", "l2", "l3"), max_age_s=None) as client,
        closing(open_sender(udp)) as sender,
    ):
        while not client.statuses():
            client.receive(0.1)
        client.receive(SETTLE_S)
        for frame in frames:
            time.sleep(PAUSE_S)
            began = time.perf_counter()
            sender.send(frame)
            while not isinstance(message := client.receive(1), State | None):
                events += isinstance(message, Event)
            seconds.append(time.perf_counter() - began)
    return np.array(seconds), events


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for title, more in {"without": [], "with": [f"--journal={scratch}/journal"]}.items():
            times, count = measure(f"--data={scratch}/data", *more)
            p50, p99, worst = 1000 * np.percentile(times, [50, 99, 100])
            print(f"{title}: {p50:.2f} ms, p99 {p99:.2f}, at most {worst:.2f}; {count} events")
