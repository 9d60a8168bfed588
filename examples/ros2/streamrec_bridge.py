"""A ROS 2 node that republishes streamrec's events. NOT RUN: it has never been tried under ROS.

    python streamrec_bridge.py --ros-args -p endpoint:=tcp://127.0.0.1:5556 -p operator:=ann

streamrec/l1, l2, l3, release   std_msgs/String, the message as JSON
streamrec/operator_live         std_msgs/Bool, ten times a second; stop the robot if it is false
                                or ceases. It is false once after any event that was lost or late.
"""

import rclpy
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import Bool, String

from streamrec.client import Client, Event, Health, Missed, Notice, Release, Restarted, Stale
from streamrec.client.lines import as_json

MAX_AGE_S = 1.0


class Bridge(Node):
    def __init__(self) -> None:
        super().__init__("streamrec_bridge")
        endpoint = self.declare_parameter("endpoint", "tcp://127.0.0.1:5556").value
        self.operator = self.declare_parameter("operator", "ann").value
        self.client = Client(endpoint, streams=self.operator, max_age_s=MAX_AGE_S)
        # Volatile, so that a late subscriber gets no earlier gesture; and they expire in ROS too.
        fresh = QoSProfile(depth=10, lifespan=Duration(seconds=MAX_AGE_S))
        self.levels = {
            n: self.create_publisher(String, f"streamrec/l{n}", fresh) for n in (1, 2, 3)
        }
        self.releases = self.create_publisher(String, "streamrec/release", 10)
        self.live = self.create_publisher(Bool, "streamrec/operator_live", fresh)
        self.heard_all = True
        self.create_timer(0.005, self.forward)
        self.create_timer(0.1, self.report)

    def forward(self) -> None:
        while (message := self.client.receive(timeout_s=0)) is not None:
            if isinstance(message, Event):
                self.levels[message.level].publish(String(data=as_json(message)))
            elif isinstance(message, Release):
                self.releases.publish(String(data=as_json(message)))
            elif isinstance(message, Notice):
                self.heard_all &= not isinstance(message, Missed | Stale | Restarted)
                self.get_logger().info(str(message))

    def report(self) -> None:
        live = self.client.health(self.operator) is Health.LIVE
        self.live.publish(Bool(data=live and self.heard_all))
        self.heard_all = True


if __name__ == "__main__":
    rclpy.init()
    bridge = Bridge()
    try:
        rclpy.spin(bridge)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        bridge.client.close()
        bridge.destroy_node()
        rclpy.try_shutdown()
