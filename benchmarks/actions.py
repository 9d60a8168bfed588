"""Time from a picture's capture to the key that its gesture presses.

    xvfb-run python benchmarks/actions.py VIDEO [EVENTS]

The video shows one gesture. It teaches a model, and then plays over and over as a camera. The keys
are heard by `xev`, so this needs an X server, and the extras `camera` and `actions`.
"""

import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from streamrec.client import Client, Event
from streamrec.client.children import free_address, running

ACTIONS = '[[action]]\non = "sign"\nkeys = "f9"\nhold = false\ncooldown = 0\n'
WARM_UP = 2  # events that are not counted


def hear_keys(xev: subprocess.Popen[bytes], presses: queue.SimpleQueue[float]) -> None:
    for line in xev.stdout or ():
        if line.startswith(b"KeyPress"):
            presses.put(time.time())


def main(video: str, count: str = "30") -> None:
    presses, publish, rows = queue.SimpleQueue[float](), free_address("tcp"), []
    listen = ["stdbuf", "-oL", "xev", "-root", "-event", "keyboard"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(listen, stdout=subprocess.PIPE) as xev,
        Client(publish, topics="l1") as client,
    ):
        threading.Thread(target=hear_keys, args=(xev, presses), daemon=True).start()
        clips, model, actions = (Path(scratch, name) for name in ("sign", "m.npz", "actions.toml"))
        clips.mkdir()
        clip = shutil.copy(video, clips)
        actions.write_text(ACTIONS)
        subprocess.run([sys.executable, "-m", "streamrec", "train", clips, "-o", model], check=True)
        options = f"--source=camera://{clip}", f"--actions={actions}", f"--publish={publish}"
        try:
            with running("streamrec", "serve", str(model), *options, f"--data={scratch}/data"):
                for event in client:
                    if isinstance(event, Event) and client.envelope:
                        sent, pressed = client.envelope.sent, presses.get(timeout=5)
                        rows.append((pressed - event.t, pressed - sent, pressed - event.end))
                    if len(rows) == WARM_UP + int(count):
                        break
        finally:
            xev.terminate()
    titles = "the deciding picture's capture", "the event's publication", "the gesture's end"
    for title, seconds in zip(titles, np.transpose(rows[WARM_UP:]), strict=True):
        median, high = 1000 * np.percentile(seconds, [50, 95])
        print(f"from {title} to the key: {median:.1f} ms, and {high:.1f} ms at the 95th percentile")


if __name__ == "__main__":
    main(*sys.argv[1:])
