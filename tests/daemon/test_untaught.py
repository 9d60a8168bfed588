"""A daemon that starts with an empty data folder."""

import dataclasses

from embedding import PATIENT, embedded
from serving import until
from streamrec import commands as c
from streamrec.simulation import perform


def lift(take, begin):
    recording = perform(["me"], seed=7, take=take)
    end = recording.motions[0].end
    clip = recording.recording.between(0, end + 0.1)
    return dataclasses.replace(clip, t=clip.t + begin)


def test_it_receives_frames_and_gets_its_first_model_by_a_retrain(tmp_path):
    with embedded(None, data=tmp_path, **PATIENT) as daemon:
        for take in range(2):
            frames = list(lift(take, 100 * take).frames("a"))
            daemon.send(frames[:4])
            seconds = frames[-1].t - frames[4].t - 0.01
            reply = daemon.begin(c.Record(stream="a", label="lift", seconds=seconds))
            daemon.send(frames[4:])
            assert reply.result()["examples"]
        assert "no gesture has been taught" in daemon.status("a")["problem"]
        assert daemon.control.send(c.Retrain())["labels"] == ["lift"]
        until(lambda: daemon.status()["healthy"])
    with embedded(None, data=tmp_path) as daemon:
        assert daemon.status()["labels"] == ["lift"]
