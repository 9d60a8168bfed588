"""A few seconds of valid traffic for every driver, and ways of spoiling it."""

import json

import msgpack
import numpy as np
from scipy.spatial.transform import Rotation

import device_packets as make
from streamrec_drivers.framing import wrap


def traffic(count):
    """By scheme: what comes first, and then the packets of each of `count` samples at 50 fps."""
    poses = [make.random_pose(n) for n in range(count)]
    turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(count, 4)))
    wxyz, motive = turns.as_quat(scalar_first=True), make.Motive((4, 1))

    def native(n):
        keys = {"stream": "anna", "seq": n, "t": n / 50, "sensors": ["head"]}
        if n % 3 == 0:
            return json.dumps(keys | {"rotations": [wxyz[n].tolist()]}).encode()
        if n % 3 == 1:
            return msgpack.packb(keys | {"rotations": wxyz[n].astype("<f4").tobytes()})
        return msgpack.packb(keys | {"rotations16": (wxyz[n] * 32767).astype("<i2").tobytes()})

    samples = {
        "udp": lambda n: [native(n)],
        "serial": lambda n: [wrap(native(n))],
        "lines": lambda n: [b"quat %.3f, %.3f, %.3f, %.3f\r\n" % (*wxyz[n],)],
        "witmotion": lambda n: [make.witmotion_angles(turns[n]) + make.witmotion(0x59, *wxyz[n])],
        "osc": lambda n: [make.bundle(make.message("/wek/inputs", *wxyz[n].tolist())).dgram],
        "synertial": lambda n: make.synertial(dict.fromkeys(range(40), wxyz[n]), n),
        "natnet": lambda n: [motive.frame(poses[n], n, n / 50)],
    }
    for scheme, encode in make.BODY_ENCODERS.items():
        samples[scheme] = lambda n, encode=encode: encode(poses[n], n, n / 50)
    openings = {"natnet": [motive.info(), motive.descriptions(poses[0])], "lines": [b"\n"]}
    return {
        scheme: (openings.get(scheme, []), [sample(n) for n in range(count)])
        for scheme, sample in samples.items()
    }


AWKWARD = [
    *(bytes([byte]) * size for byte in (0, 0x7F, 0x80, 0xFF) for size in (1, 2, 4, 8)),
    *(b"\x7f\x80\0\0", b"\0\0\x80\x7f", b"\x7f\x7f\xff\xff", b"\xff\xff\x7f\x7f", b"\1\0\0\0"),
    *(b"null", b"1e999", b"1e300", b"-1", b"NaN", b"[]", b"{}", b'""', b"true", b"9" * 400),
    *(b"\xc0", b"\x90", b"\xdd\xff\xff\xff\xff", b"\xdf\x7f\xff\xff\xff", b"\xc7\1\5\0", b"\n"),
]


def spoil(rng, packet):
    """One to three changes: a flipped bit, an awkward value, a cut, or a stretch moved about."""
    data = bytearray(packet)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, min(len(data), rng.choice([40, len(data)])))
        awkward, kind, span = rng.choice(AWKWARD), rng.randrange(7), rng.randint(1, 40)
        if kind == 0 and at < len(data):
            data[at] ^= 1 << rng.randrange(8)
        elif kind in (1, 2):
            data[at : at + len(awkward)] = awkward
        elif kind == 3:
            data[at : at + rng.randrange(20)] = awkward
        elif kind == 4:
            del data[at : at + rng.choice([span, len(data)])]
        elif kind == 5:
            start = rng.randint(0, len(data))
            data[at : at + rng.choice([0, span])] = data[start : start + span]
        else:
            data[at : at + span] = rng.randbytes(span)
    return bytes(data)
