"""What holds for every decoder. Set STREAMREC_FUZZ to a number of rounds for a longer search."""

import math
import os
import random
from itertools import chain, pairwise

import pytest

from device_checks import decoder, fed, medium
from device_traffic import spoil, traffic
from streamrec.sources import schemes
from streamrec.sources.probe import driver_for
from streamrec.sources.urls import Url
from streamrec_drivers.framing import wrap
from streamrec_drivers.parts import check

ROUNDS = int(os.environ.get("STREAMREC_FUZZ", "1000"))
TRAFFIC = traffic(12)
SERIAL = [scheme for scheme in TRAFFIC if medium(scheme) == "serial"]

pytestmark = pytest.mark.filterwarnings("error")


def everything(scheme):
    opening, samples = TRAFFIC[scheme]
    return [*opening, *chain(*samples)]


def test_every_bundled_driver_is_covered():
    assert sorted([*TRAFFIC, "camera"]) == schemes()  # whose bytes are its own; see tests/camera


@pytest.mark.parametrize("scheme", SERIAL)
def test_frames_do_not_depend_on_how_the_bytes_are_split(scheme):
    rng = random.Random(0)
    for _ in range(ROUNDS // 50):
        line = b"".join(spoil(rng, p) if rng.random() < 0.2 else p for p in everything(scheme))
        cuts = sorted(rng.sample(range(len(line)), 30))
        whole = decoder(scheme)
        frames = whole.feed(line)
        for ends in ([0, *cuts, None], range(len(line) + 1)):
            split = decoder(scheme)
            assert fed(split, [line[a:b] for a, b in pairwise(ends)]) == frames
            assert split.bad == whole.bad


@pytest.mark.parametrize("scheme", TRAFFIC)
def test_noise_is_counted_and_gives_no_frame(scheme):
    rng, noisy = random.Random(1), decoder(scheme)
    fed(noisy, TRAFFIC[scheme][0])
    assert fed(noisy, [rng.randbytes(rng.randrange(2000)) for _ in range(ROUNDS // 10)]) == []
    assert noisy.bad > 0
    assert noisy.problem


@pytest.mark.parametrize("scheme", TRAFFIC)
def test_spoilt_packets_never_raise_and_the_decoder_recovers(scheme):
    rng, packets, fuzzed = random.Random(2), everything(scheme), decoder(scheme)
    expected = fed(decoder(scheme), packets)[-3:]
    for turn in range(ROUNDS):
        packet = spoil(rng, rng.choice(packets))
        if scheme == "serial" and turn % 2:  # get past the checksum
            packet = wrap(spoil(rng, rng.choice(everything("udp"))))
        for frame in fuzzed.feed(packet):
            check(frame.layout)
            assert len(frame.values) == 4 * frame.layout.width > 0
            assert frame.stream.encode()
            assert frame.t is None or math.isfinite(frame.t)
        assert fuzzed.problem.encode() or not fuzzed.bad
        if turn % 200 == 199:
            driver_for(Url(scheme, "COM3", {})).recognise(
                [packet, spoil(rng, b"".join(packets)[:2000])]
            )
            fuzzed.tick(turn)
            got = fed(fuzzed, packets)[-3:]
            assert [(f.stream, f.layout, f.values) for f in got] == [
                (f.stream, f.layout, f.values) for f in expected
            ]
