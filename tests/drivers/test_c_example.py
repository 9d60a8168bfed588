import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from device_checks import run_until
from serving import free_port
from streamrec.simulation import perform

SOURCE = Path(__file__).parents[2] / "examples" / "c" / "send_suit.c"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_sends_a_suit(tmp_path, opened):
    program, port, name = tmp_path / "send_suit", free_port("udp"), "é" * 100
    strict = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["cc", *strict, SOURCE, "-o", program], check=True, timeout=120)
    recording = perform(["claps"], seed=1).recording.between(1, 1.5)
    recording.values[3, :4] = np.nan
    samples = np.column_stack([recording.t, recording.values]).ravel().tolist()
    source = opened(f"udp://127.0.0.1:{port}")
    command = [program, "127.0.0.1", str(port), name]
    subprocess.run(command, input=" ".join(map(repr, samples)), text=True, check=True, timeout=60)
    frames = run_until(source, lambda frames: len(frames) == len(recording.t))
    for got, sent in zip(frames, recording.frames(name), strict=True):
        assert (got.stream, got.seq, got.t, got.values) == (name, sent.seq, sent.t, sent.values)
        assert got.layout.sensors == recording.layout.sensors
