"""The fault benchmarks run, briefly and on simulated motion."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from streamrec.files import write_labels, write_recording

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def printed(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.check_output(command, text=True, timeout=300)


@pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals")
def test_the_soak_accounts_for_every_frame():
    report = printed("soak.py", "--minutes", "0.04", "--streams", "24")
    assert re.search(r"processed +[1-9]", report) and re.search(r"UNACCOUNTED +0\n", report)


def test_the_loss_benchmark_scores_each_network(demo_model_path, act, tmp_path):
    write_recording(act.recording, tmp_path / "act.npz")
    write_labels(act.motions, tmp_path / "act.labels.csv")
    scores = re.findall(r"F1 (\S+)", printed("lossy.py", demo_model_path, tmp_path, "--seeds", "1"))
    assert len(scores) == 3 and min(map(float, scores)) > 0.7
