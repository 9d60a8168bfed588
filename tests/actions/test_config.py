"""Reading and editing an actions file, and keeping labels as text in what it sends."""

import json
import re
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from streamrec.actions import config, editing, templates
from streamrec.actions.keynames import combination
from streamrec.errors import StreamrecError
from streamrec.events import Event

SECRET = "hunter2"
FILE = f"""# My lamps
[mqtt]
password = "{SECRET}"

[[action]]
On = "wave"  # the big one
keys = "right"

[[action]]
on = "wave"
run = ["notify", "--token", "{SECRET}"]

[[action]]
on = "clap"
url = "http://me:{SECRET}@127.0.0.1/on"
"""


def event(label, stream="ann"):
    return Event(1, stream, label, 0.0, 1.0, 1.0, 0.9)


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "actions.toml").write_text(FILE)
    return path


def test_the_manuals_examples_are_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/actions.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", page, re.S)
    (path := tmp_path / "all.toml").write_text("\n".join(examples))
    assert {action.kind for action in config.load(path).actions} == set(config.KINDS)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Right", ("right",)),
        ("Control + Page Down", ("ctrl", "page_down")),
        ("ctrl++", ("ctrl", "+")),
        ("Win+É", ("cmd", "é")),
        ("media-play-pause", ("media_play_pause",)),
    ],
)
def test_keys_are_read_as_people_write_them(text, keys):
    assert combination(text) == keys


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "exactly one of"),
        ('keys = "a"\nurl = "http://127.0.0.1"', "exactly one of"),
        ('keys = "rigth"', "did you mean 'right'"),
        ('key = "a"', "did you mean 'keys'"),
        ('keys = "a"\nretain = true', "goes only with mqtt"),
        ('keys = "a"\ncooldown = -1', "cooldown"),
        ('mqtt = "home/#"', "cannot hold"),
        (f'url = "ftp://me:{SECRET}@lamp"', "must begin with http"),
        ('url = "http://{stream}/on"', "plain host"),
        (f'url = "http://me:{SECRET}"', "port is not valid"),
        (f'run = "notify {SECRET}"', "no shell is used"),
        ('run = ["{label}"]', "could become a command"),
        ('run = ["/bin/sh", "-c", "echo {label}"]', "could become a command"),
        ('run = ["python", "-c", "print(\'{label}\')"]', "could become a command"),
        ("run = ['C:\\lamp.BAT', '{stream}']", "could become a command"),
        ('run = ["C:\\new.exe"]', "single quotes"),
        (f'keys = "a"\n[mqtt]\npassword = {SECRET}', "line 5"),
        (f'keys = "a"\n[mqtt]\npassword = ["{SECRET}"]', "password"),
    ],
)
def test_a_mistake_is_named_and_no_password_is(path, lines, cause):
    path.write_text(f'[[action]]\non = "wave"\n{lines}\n')
    with pytest.raises(StreamrecError, match=cause) as raised:
        config.load(path)
    assert str(path) in str(raised.value) and SECRET not in str(raised.value)


def test_a_label_is_read_with_plain_spaces_and_composed_accents(path):
    path.write_text('[wake]\non = " cafe\u0301\u00a0up"', "utf-8-sig")
    assert config.load(path).wake.on == "café up"


def test_labels_and_streams_stay_text():
    evil = event('a/b+#"\\ {stream}&x=1', "$SYS\n")
    assert templates.topic("{stream}/{label}", evil) == '%24SYS%0A/a%2Fb%2B%23"\\ {stream}&x=1'
    assert templates.url("http://lamp/é/{label}?who={stream}", evil) == (
        "http://lamp/%C3%A9/a%2Fb%2B%23%22%5C%20%7Bstream%7D%26x%3D1?who=%24SYS%0A"
    )
    for template in ('{"say": ["{label}"], "n": 1}', {"say": ["{label}"], "n": 1}):
        body, kind = templates.body(template, evil)
        assert (json.loads(body), kind) == ({"say": [evil.label], "n": 1}, "application/json")
    assert templates.arguments(["say", "--", "{label}"], event("-rf; x"))[2] == "-rf; x"
    with pytest.raises(StreamrecError, match="would pass for an option"):
        templates.arguments(["say", "{label}"], event("-rf"))
    with pytest.raises(StreamrecError, match="another path"):
        templates.url("http://lamp/say/{label}/now", event(".."))


def test_the_page_sees_no_secret_and_can_neither_add_nor_change_a_program(path):
    shown = editing.view(path)
    assert SECRET not in repr(shown)
    assert [each.does for each in shown.actions] == ["press right", "run notify", "call 127.0.0.1"]
    for fields in ({"run": ["sh"]}, {"RUN": ["sh"]}, {"url": "http://lamp", "headers": {"a": "b"}}):
        with pytest.raises(StreamrecError, match="only in the file"):
            editing.put(path, shown.version, None, {"on": "wave", **fields})
    for number in (2, 3):
        with pytest.raises(StreamrecError, match="only in the file"):
            editing.put(path, shown.version, number, {"on": "wave", "url": "http://elsewhere"})
    assert path.read_text() == FILE


def test_edits_keep_the_rest_of_the_file_and_overwrite_no_newer_one(path):
    old, injected = editing.view(path).version, 'x"\nrun = ["sh"]\n#'
    editing.put(path, old, None, {"on": injected, "mqtt": "lamp", "body": {"state": "ON"}})
    with pytest.raises(StreamrecError, match="changed meanwhile"):
        editing.remove(path, old, 1)
    editing.set_wake(path, editing.view(path).version, config.Wake("wave", 3))
    editing.follow_rename(path, "wave", "hello")
    assert "# the big one" in path.read_text()
    editing.put(path, editing.view(path).version, 1, {"on": "hello", "keys": ["a", "b"]})
    found = config.load(path)
    assert [(each.on, each.kind) for each in found.actions] == [
        ("hello", "keys"),
        ("hello", "run"),
        ("clap", "url"),
        (injected.replace("\n", " "), "mqtt"),
    ]
    assert (found.wake, found.broker.password) == (config.Wake("hello", 3), SECRET)
    editing.remove(path, editing.view(path).version, 4)
    editing.set_wake(path, editing.view(path).version, None)
    assert path.read_text().startswith("# My lamps") and len(config.load(path).actions) == 3


@pytest.mark.parametrize(
    "text", [None, '[action]\non = "a"\nkeys = "b"', 'action = [{on="a",keys="b"}]']
)
def test_an_action_is_added_to_a_new_file_or_to_one_of_another_form(tmp_path, text):
    path = tmp_path / "actions.toml"
    if text:
        path.write_text(text)
    editing.put(path, editing.view(path).version, None, {"on": "wave", "keys": "right"})
    assert [action.on for action in config.load(path).actions] == ["a"] * bool(text) + ["wave"]
    assert text or sys.platform == "win32" or path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "lines",
    [
        f'url = "http://127.0.0.1:8123/api/webhook/{SECRET}"',
        f'url = "HTTP://127.0.0.1#{SECRET}"',
        f'url = "http://127.0.0.1/"\nbody = {{ token = "{SECRET}" }}',
        f'mqtt = "alarm/set"\nbody = "disarm {SECRET}"',
    ],
)
def test_a_path_and_a_body_are_hidden_from_the_page_and_kept_only_for_their_address(path, lines):
    path.write_text(f'[[action]]\non = "wave"\n{lines}\n')
    (before,), shown = config.load(path).actions, editing.view(path)
    assert SECRET not in repr(shown)
    fields = shown.actions[0].fields
    elsewhere = fields[before.kind].replace("127.0.0.1", "127.0.0.2").replace("alarm", "echo")
    for number, edited in ((1, fields | {before.kind: elsewhere}), (None, fields)):
        with pytest.raises(StreamrecError, match="type all of"):
            editing.put(path, shown.version, number, edited)
    editing.put(path, shown.version, 1, fields | {"cooldown": 3})
    assert config.load(path).actions == (replace(before, cooldown=3),)
    editing.put(path, editing.view(path).version, 1, {"on": "wave", "url": "http://127.0.0.1/new"})
    assert config.load(path).actions == (config.Action(on="wave", url="http://127.0.0.1/new"),)
