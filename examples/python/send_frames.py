"""Send frames to `streamrec serve`, as your own tracker's code would.

    python send_frames.py [PORT]

A frame is one msgpack map in one datagram, so sending needs nothing of streamrec's. Here the
simulator stands in for a suit: its performer claps three times.
"""

import socket
import sys
import time

import msgpack

from streamrec.simulation import perform

address = ("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 9000)
suit = perform(["claps"], seed=1).recording
began = time.monotonic()

with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
    for seq, (t, rotations) in enumerate(zip(suit.t.tolist(), suit.rotations, strict=True)):
        time.sleep(max(0.0, began + t - time.monotonic()))
        frame = {
            "stream": "ann",
            "seq": seq,
            "t": t,  # when it was measured, in seconds on any clock
            "rotations": rotations.astype("<f4").tobytes(),  # w, x, y, z; nested lists work too
        }
        if seq % 50 == 0:  # now and then, for a daemon that starts later
            frame |= {"sensors": suit.layout.sensors, "skeleton": "igs180"}
        udp.sendto(msgpack.packb(frame), address)
