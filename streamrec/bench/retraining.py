"""From the end of a take to the new gesture being served, through the control commands."""

from __future__ import annotations

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec import commands
from streamrec.bench import processes
from streamrec.body.skeleton import load_skeleton
from streamrec.client.children import free_address
from streamrec.errors import StreamrecError
from streamrec.files import write_recording
from streamrec.frames import Layout
from streamrec.recording import Recording
from streamrec.simulation import RATE
from streamrec.simulation.actor import REST, Actor
from streamrec.simulation.body_model import Arm
from streamrec.sources import open_sender
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

STREAM = "bench"
_REACH = (0.2, -0.05, -0.35), (0.5, 0.55, 0.45)  # the box in which a hand's way lies


def simulated_take(gesture: int, take: int, repetitions: int = 1) -> Recording:
    """A hand goes through three places, which the gesture's number decides, and back to rest."""
    rng, actor = np.random.default_rng(gesture), Actor(seed=0, take=2 * gesture + take)
    sides = (("left",), ("right",), ("left", "right"))[gesture % 3]
    places = [Arm(x, y, z, 20, 0) for x, y, z in rng.uniform(*_REACH, (3, 3)).tolist()]
    for _ in range(repetitions):
        actor.wait(0.5, 0.6)
        for place in places:
            actor.reach(0.5, place, sides, 0.4)
        actor.reach(0.6, REST, sides)
        actor.wait(0.5, 0.6)
    layout = Layout(sensors=load_skeleton("igs180").names, skeleton="igs180")
    t = np.arange(round(actor.now * RATE)) / RATE
    return Recording.of(t, layout, rotations=actor.rotations(t, layout.sensors))


def seconds_to_serve(gestures: int, trials: int = 3) -> float:
    """The median, for the last of so many gestures of two examples, on a daemon that is warm.

    The clock runs from the command that ends the take to the reply that its model is being served.
    """
    source, seconds = free_address("udp"), []
    with tempfile.TemporaryDirectory() as scratch:
        for gesture, take in np.ndindex(gestures - 1, 2):
            path = Path(scratch, f"gesture {gesture}", f"{take}.npz")
            write_recording(simulated_take(gesture, take), path)
        model = Path(retrain(Library(scratch)).model)
        with (
            processes.daemon(model, source, data=scratch) as server,
            closing(open_sender(source)) as sender,
            ThreadPoolExecutor(1) as waiter,
        ):
            address = commands.fetch_status(server.endpoint)["control"]
            send, now = commands.Control(control=address).send, 0.0
            send(commands.Gestures())  # answered once the training process is warm

            def play(motion: Recording) -> None:
                nonlocal now
                for frame in replace(motion, t=motion.t - motion.t[0] + now).frames(STREAM):
                    sender.send(replace(frame, seq=round((frame.t or 0.0) * RATE)))
                    time.sleep(0.002)
                now += len(motion.t) / RATE

            for trial in range(trials):
                motion, label = simulated_take(gestures + trial, 0, repetitions=2), f"new {trial}"
                play(motion.between(0, 0.2))
                reply = waiter.submit(send, commands.Record(STREAM, label, 120, train=True))
                while not (reply.done() or "record" in send(commands.Status())["busy"]):
                    time.sleep(0.002)
                play(motion.between(0.21, np.inf))
                ended = time.perf_counter()
                send(commands.Stop(STREAM))
                if label not in reply.result().get("labels", ()):
                    raise StreamrecError(f"the new gesture was not learnt: {reply.result()}")
                seconds.append(time.perf_counter() - ended)
                send(commands.Delete(label))
    return statistics.median(seconds)
