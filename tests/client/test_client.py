"""The clients and `streamrec listen`, against real daemons."""

import asyncio
import json
import subprocess
import sys
import time

import pytest

from programs import running
from serving import PATIENCE_S, STREAMREC, free_address, serving, until
from streamrec import commands
from streamrec.client import (
    AsyncClient,
    Client,
    Connected,
    Disconnected,
    Event,
    Health,
    Keys,
    Restarted,
    Stale,
    State,
    Status,
    StreamChanged,
)
from streamrec.daemon.sockets import make_keys
from streamrec.errors import StreamrecError
from streamrec.simulation import perform

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def claps():
    return perform(["claps"], seed=1).recording


def upto(client, wanted):
    """The messages up to the first that is of the class `wanted`, or for which it holds."""
    test = (lambda message: isinstance(message, wanted)) if isinstance(wanted, type) else wanted
    deadline, messages = time.monotonic() + PATIENCE_S, []
    while not (messages and test(messages[-1])):
        messages.append(client.receive(deadline - time.monotonic()))
        assert messages[-1] is not None, messages
    return messages


def is_claps(message):
    return isinstance(message, Event) and (message.level, message.label) == (2, "claps")


def test_it_imports_nothing_heavy():
    code = "import sys, streamrec.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "hmmlearn", "scipy", "numpy"} & set(loaded)


def test_events_come_typed_and_are_not_replayed_to_a_latecomer(common_daemon, claps):
    name, endpoint = "ann/é", common_daemon.publish
    with Client(endpoint, streams=name, max_age_s=PATIENCE_S) as client:
        upto(client, Connected)
        common_daemon.play(claps, f"{name}2")
        common_daemon.play(claps, name)
        events = [message for message in upto(client, is_claps) if isinstance(message, Event)]
        assert {event.stream for event in events} == {name}
        assert [part.label for part in events[-1].parts] == ["clap"] * 3
        upto(client, lambda message: isinstance(message, StreamChanged) and not message.alive)
        assert client.health(name) is Health.NO_SENSOR
    with Client(endpoint, streams=name, topics=["l1", "l2", "l3", "status"]) as late:
        assert not any(
            isinstance(m, Event | Stale) for m in upto(late, Status) + upto(late, Status)
        )


def test_a_stalled_client_gets_its_backlog_as_stale(common_daemon, claps):
    with Client(common_daemon.publish, streams="slow", topics="l2", max_age_s=0.3) as client:
        upto(client, Connected)
        common_daemon.play(claps, "slow")
        time.sleep(0.5)  # the stall
        messages = upto(client, Stale)
    assert is_claps(messages[-1].event)
    assert not any(isinstance(message, Event) for message in messages)


def test_asyncio_loses_nothing_to_cancellation(common_daemon, claps):
    async def main():
        endpoint = common_daemon.publish
        async with AsyncClient(endpoint, streams="a", topics="state", max_age_s=None) as client:
            assert await client.receive(PATIENCE_S) == Connected(endpoint)
            assert (await client.send(commands.Status()))["labels"]
            playing = asyncio.create_task(asyncio.to_thread(common_daemon.play, claps, "a"))
            frames = []
            async with asyncio.timeout(PATIENCE_S):
                while len(frames) < len(claps.t):
                    receiving = asyncio.create_task(client.receive())
                    await asyncio.wait([receiving], timeout=0.001)
                    if not receiving.cancel() and isinstance(receiving.result(), State):
                        frames.append(receiving.result().frame)
            await playing
            return frames

    assert asyncio.run(main()) == list(range(len(claps.t)))


def test_two_daemons_one_with_curve_that_dies_and_returns(
    common_daemon, demo_model_path, claps, tmp_path
):
    server, server_secret = make_keys(tmp_path / "daemon")
    public, secret = make_keys(tmp_path / "robot")
    keys, endpoint = Keys(secret, server), free_address("tcp")

    def secure():
        options = ["--key", server_secret, "--allow-key", public]
        return serving(demo_model_path, *options, publish=endpoint, keys=keys)

    with (
        Client(
            common_daemon.publish,
            endpoint,
            streams=["near", "far"],
            max_age_s=PATIENCE_S,
            keys={endpoint: keys},
        ) as client,
        Client(endpoint) as keyless,
    ):
        with secure() as far:
            until(lambda: (client.receive(0), len(client.statuses()) == 2)[1])
            for daemon, name in ((common_daemon, "near"), (far, "far")):
                daemon.play(claps, name)
                assert upto(client, is_claps)[-1].stream == name
            with pytest.raises(StreamrecError, match="which daemon"):
                client.send(commands.Status())
            assert "far" in client.send(commands.Status(), endpoint)["streams"]
            assert upto(keyless, Disconnected) == [Disconnected(endpoint)]
            far.process.kill()
        assert upto(client, Disconnected)[-1] == Disconnected(endpoint)
        assert client.health("far") is Health.NO_DAEMON
        with secure() as far:
            assert Connected(endpoint) in upto(client, Restarted)
            far.play(claps, "far")
            assert upto(client, is_claps)[-1].stream == "far"


def test_a_bad_endpoint_is_named():
    with pytest.raises(StreamrecError, match="'localhost:5556' is not an endpoint"):
        Client("localhost:5556")


def test_listen_prints_text_and_json(common_daemon, claps, tmp_path):
    name = "\u202e[b]ann"
    listen = [*STREAMREC, "listen", "--endpoint", common_daemon.publish, "--stream", name]
    listen += ["--max-age", PATIENCE_S]
    with (
        (tmp_path / "out").open("wb") as out,
        running(*listen) as text,
        running(*listen, "--json", "--topic", "l2", "--count", "1", stdout=out) as lines,
    ):
        text.expect("connected to")
        lines.expect("connected to")
        common_daemon.play(claps, name)
        text.expect(r"\\u202e\[b\]ann  L2  claps \(\d+%\)")
        assert lines.finish() == 0
    event = json.loads((tmp_path / "out").read_text())
    assert (event["type"], event["stream"], event["label"]) == ("event", name, "claps")
    assert event["seq"] >= 1 and event["sent"] > 0 and event["run"] == common_daemon.status()["run"]
