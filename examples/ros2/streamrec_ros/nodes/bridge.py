#!/usr/bin/env python3
"""Publishes an operator's gestures, their health, diagnostics and, if told to steer, cmd_vel."""

import math
import signal
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from streamrec_ros import msg

from streamrec.client import Client, Event, Health, Message, Notice, Release
from streamrec.client.steering import SILENCE_S, TOPICS, Steering, Velocity
from streamrec.errors import StreamrecError, printable

COMMAND_S, HEALTH_S, DIAGNOSTICS_S = 0.05, 0.1, 1.0  # periods, on the wall clock


class Bridge(Node):
    def __init__(self) -> None:
        super().__init__("streamrec_bridge")
        self.endpoint = self.declare_parameter("endpoint", "tcp://127.0.0.1:5556").value
        self.operator = self.declare_parameter("operator", "operator").value
        self.steers = self.declare_parameter("steer", False).value
        self.stamped = self.declare_parameter("stamped", False).value
        self.frame_id = self.declare_parameter("frame_id", "base_link").value
        table = self.declare_parameter("table", "").value
        silence_s = self.declare_parameter("silence_s", SILENCE_S).value
        max_age_s = self.declare_parameter("max_age_s", 1.0).value
        if self.steers and not table:
            raise StreamrecError("to steer, set the parameter `table` to a TOML file of commands")
        self.steering = (
            Steering.load(table, self.operator, silence_s)
            if self.steers
            else Steering({}, self.operator, silence_s)
        )
        self.client = Client(
            self.endpoint, streams=self.operator, topics=TOPICS, max_age_s=max_age_s
        )
        # Volatile, so that a late subscriber gets no earlier gesture; and they expire in ROS too.
        fresh = QoSProfile(depth=10, lifespan=Duration(seconds=max_age_s))
        self.events = self.create_publisher(msg.Event, "streamrec/events", fresh)
        self.releases = self.create_publisher(msg.Release, "streamrec/releases", 10)
        self.health = self.create_publisher(msg.Health, "streamrec/health", fresh)
        self.diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        if self.steers:
            kind = TwistStamped if self.stamped else Twist
            self.cmd_vel = self.create_publisher(kind, "cmd_vel", 1)
        self.velocity = Velocity()
        self.held: set[str] = set()
        self.drive_problem = ""
        self.running = True

    def run(self) -> None:
        """Waits on the daemon, not on a timer, so that an event is passed on at once."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        duties = {self.command: COMMAND_S, self.report: HEALTH_S, self.diagnose: DIAGNOSTICS_S}
        due = dict.fromkeys(duties, 0.0)
        while self.running:
            message = self.client.receive(max(min(due.values()) - time.monotonic(), 0))
            now, before = time.monotonic(), self.velocity
            if message is not None:
                self.steering.hear(message, now)
            self.velocity = self.steering.velocity(self.client.health(self.operator), now)
            if self.velocity != before:
                self.command()
            if message is not None:
                self.forward(message)
            for duty, period in duties.items():
                if now >= due[duty]:
                    due[duty] = now + period
                    duty()
                    executor.spin_once(timeout_sec=0)  # for the parameter services and /clock

    def header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self.frame_id)

    def forward(self, message: Message) -> None:
        if isinstance(message, Event):
            self.held |= {message.label} if message.held else set()
            self.events.publish(self.typed(message))
        elif isinstance(message, Release):
            self.held.discard(message.label)
            stamp = self.header().stamp
            self.releases.publish(
                msg.Release(stamp=stamp, stream=self.operator, label=message.label)
            )
        elif isinstance(message, Notice):
            self.get_logger().info(printable(message))

    def typed(self, event: Event) -> msg.Event:
        def known(number: float | None) -> float:
            return math.nan if number is None else float(number)

        def fields(item: object, *names: str) -> dict[str, object]:
            return {name: getattr(item, name) for name in ("label", "start", "end", *names)}

        return msg.Event(
            **fields(event, "confidence", "level", "stream", "held", "blocked"),
            stamp=self.header().stamp,
            repetition=event.repetition or 0,
            direction=list(map(known, event.direction or [None] * 3)),
            size=known(event.size),
            speed=known(event.speed),
            range=math.radians(known(event.range)),
            side=event.side or "",
            body_parts=list(event.body_parts),
            parts=[
                msg.Part(**fields(part, "confidence", "role", "spoken")) for part in event.parts
            ],
        )

    def command(self) -> None:
        if self.steers:
            forward, left, turn = self.velocity
            twist = Twist(linear=Vector3(x=forward, y=left), angular=Vector3(z=turn))
            self.cmd_vel.publish(
                TwistStamped(header=self.header(), twist=twist) if self.stamped else twist
            )

    def report(self) -> None:
        state = self.client.health(self.operator)
        if state is Health.LIVE and self.steering.fault:
            state = Health.UNUSABLE
        health = msg.Health(
            stamp=self.header().stamp,
            stream=self.operator,
            state=getattr(msg.Health, state.name),
            problem=self.steering.fault,
            interruptions=self.steering.interruptions,
            held=sorted(self.held),
        )
        self.health.publish(health)

    def diagnose(self) -> None:
        def entry(name: str, problem: str, **values: object) -> DiagnosticStatus:
            return DiagnosticStatus(
                level=DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK,
                name=f"{self.get_name()}: {name}",
                message=problem or "OK",
                hardware_id=self.endpoint,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )

        heard = self.client.health(self.operator) is not Health.NO_DAEMON
        status = self.client.statuses().get(self.endpoint) if heard else None
        stream = status.streams.get(self.operator) if status else None
        counts = {key: getattr(stream, key) for key in ("fps", "frames", "lost") if stream}
        counts["interruptions"] = self.steering.interruptions
        entries = [entry(self.operator, self.steering.fault, **counts)]
        for source in status.sources if status else ():
            entries.append(entry(source.url, source.problem, frames=source.frames, bad=source.bad))
        if self.steers:
            before, self.drive_problem = self.drive_problem, self.find_drive_problem()
            if self.drive_problem not in ("", before):
                self.get_logger().warning(self.drive_problem)
            entries.append(entry("cmd_vel", self.drive_problem))
        self.diagnostics.publish(DiagnosticArray(header=self.header(), status=entries))

    def find_drive_problem(self) -> str:
        """Say why no controller gets the velocity, if none does. ROS drops it in silence."""
        if self.cmd_vel.get_subscription_count():
            return ""
        topic = self.cmd_vel.topic_name
        other = "Twist" if self.stamped else "TwistStamped"
        wanted = {each.topic_type for each in self.get_subscriptions_info_by_topic(topic)}
        if f"geometry_msgs/msg/{other}" in wanted:
            return f"{topic} needs {other}: launch with stamped:={str(not self.stamped).lower()}"
        return f"nothing subscribes to {topic}: launch with cmd_vel:=YOUR_CONTROLLERS_TOPIC"

    def halt(self) -> None:
        self.velocity = Velocity()
        self.command()
        if self.steers:
            self.cmd_vel.wait_for_all_acked(Duration(seconds=1))
        self.client.close()


def main() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # its own would shut ROS down first
    try:
        bridge = Bridge()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: setattr(bridge, "running", False))
        try:
            bridge.run()
        finally:
            bridge.halt()
    except StreamrecError as error:
        sys.exit(printable(error))
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
