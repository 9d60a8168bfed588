"""Steer a simulated robot with the demo's sentences.

    python steer_robot.py [ENDPOINT] [STREAM]

"me claps" drives it forward; "left" and "right", in any sentence, turn it; the spoken word
"quickly" doubles its speed. It stops at the motion "stop", without waiting for a sentence to end,
and whenever it cannot be sure of hearing a "stop".
"""

import math
import sys
import time
from dataclasses import dataclass

from streamrec.client import Client, Event, Health, Missed, Restarted, Stale


@dataclass
class Robot:
    x: float = 0.0
    y: float = 0.0
    heading: int = 0  # degrees
    speed: float = 0.0  # metres a second

    def obey(self, sentence: Event) -> None:
        verbs = {word.label for word in sentence.parts if word.role == "VI"}
        adverbs = {word.label for word in sentence.parts if word.role == "A"}
        self.heading += 90 * (("left" in adverbs) - ("right" in adverbs))
        if "claps" in verbs:
            self.speed = 1.0 if "quickly" in adverbs else 0.5
        self.report(sentence.label)

    def stop(self, reason: str) -> None:
        if self.speed:
            self.speed = 0.0
            self.report(reason)

    def roll(self, seconds: float) -> None:
        self.x += self.speed * seconds * math.cos(math.radians(self.heading))
        self.y += self.speed * seconds * math.sin(math.radians(self.heading))

    def report(self, cause: str) -> None:
        place = f"at ({self.x:.1f}, {self.y:.1f})"
        print(f"{cause}: heading {self.heading}, speed {self.speed}, {place}", flush=True)


endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556"
operator = sys.argv[2] if len(sys.argv) > 2 else "ann"
robot, health, before = Robot(), None, time.monotonic()

with Client(endpoint, streams=operator, topics=["l2", "l3"], max_age_s=1.0) as client:
    while True:
        message = client.receive(timeout_s=0.05)
        now = time.monotonic()
        robot.roll(now - before)
        before = now
        match message:
            case Event(level=2, label="stop"):
                robot.stop("stop")
            case Event(level=3):
                robot.obey(message)
            case Missed() | Stale() | Restarted():  # what went unheard may have been "stop"
                robot.stop(str(message))
        earlier, health = health, client.health(operator)
        if health is not earlier:
            print(f"operator: {health.value}", flush=True)
        if health is not Health.LIVE:
            robot.stop(health.value)
