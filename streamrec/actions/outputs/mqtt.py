"""Publishing to an MQTT broker, with paho-mqtt, and making gestures known to Home Assistant."""

from __future__ import annotations

import hashlib
import threading
from collections import defaultdict
from typing import Any

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streamrec.actions import templates
from streamrec.actions.config import Action, ActionConfig
from streamrec.actions.outputs.base import ReleaseHold
from streamrec.errors import StreamrecError
from streamrec.events import Event

CONNECT_S = 1.0  # for which the first attempt is waited for
KEEP_ALIVE_S = 10
LONGEST_RETRY_S = 5


class Connection:
    """It connects again by itself. Nothing is queued meanwhile, since it would arrive late."""

    def __init__(self, config: ActionConfig) -> None:
        self._config, broker = config, config.broker
        port = broker.port or (8883 if broker.tls else 1883)
        self._place, self._refusal = f"{broker.host}:{port}", ""
        self._tried = threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set()
        client.will_set(_availability(config), "offline", retain=True)
        client.on_connect, client.on_connect_fail = self._connected, lambda *_: self._tried.set()
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.connect_async(broker.host, port, KEEP_ALIVE_S)
        client.loop_start()

    def check(self) -> None:
        self._tried.wait(CONNECT_S)
        if not self._client.is_connected():
            cause = self._refusal or "does not answer"
            raise StreamrecError(f"the MQTT broker at {self._place} {cause}; check [mqtt]")

    def publish(self, topic: str, payload: bytes, retain: bool) -> None:
        if self._client.publish(topic, payload, retain=retain).rc:
            raise StreamrecError(f"the connection to the MQTT broker at {self._place} was lost")

    def close(self, following: ActionConfig | None) -> None:
        """Disconnect, and withdraw the Home Assistant entities that `following` lacks."""
        if self._client.is_connected():
            gone = entities(self._config).keys() - entities(following or self._config).keys()
            for topic in gone:
                self._client.publish(topic, b"", retain=True)
            sent = self._client.publish(_availability(self._config), "offline", retain=True)
            if not sent.rc:
                sent.wait_for_publish(CONNECT_S)
        self._client.disconnect()  # its thread is not waited for, as it may be stuck connecting

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        self._refusal = f"refuses the connection ({reason})" if reason.is_failure else ""
        if not reason.is_failure:
            for topic, config in entities(self._config).items():
                client.publish(topic, config, retain=True)
            client.publish(_availability(self._config), "online", retain=True)
        self._tried.set()


class Publication:
    def __init__(self, action: Action, connection: Connection) -> None:
        self._action, self._connection = action, connection

    def check(self) -> None:
        self._connection.check()

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        action = self._action
        if action.body is None:
            payload = templates.default_body(event)
        else:
            payload, _ = templates.body(action.body, event)
        self._connection.publish(templates.topic(action.mqtt or "", event), payload, action.retain)
        return None


def entities(config: ActionConfig) -> dict[str, bytes]:
    """Return Home Assistant's discovery messages by their topics.

    Each topic that gets the default body is an event entity, whose event types are the labels.
    """
    broker, labels = config.broker, defaultdict[str, list[str]](list)
    for action in config.actions:
        if action.mqtt and action.body is None and broker.discovery:
            topic = action.mqtt.replace("{label}", templates.topic_level(action.on))
            topic = topic.replace(
                "{stream}", templates.topic_level(action.stream or "") or "{stream}"
            )
            if not templates.PLACEHOLDER.search(topic):
                labels[topic].append(action.on)
    found = {}
    for topic, types in labels.items():
        key = hashlib.sha256(topic.encode()).hexdigest()[:12]
        entity = {
            "name": topic,
            "unique_id": f"{broker.name}_{key}",
            "state_topic": topic,
            "event_types": sorted(set(types)),
            "availability_topic": _availability(config),
            "device": {"identifiers": [broker.name], "name": broker.name},
        }
        found[f"{broker.discovery}/event/{broker.name}/{key}/config"] = msgspec.json.encode(entity)
    return found


def _availability(config: ActionConfig) -> str:
    return f"{config.broker.name}/availability"
