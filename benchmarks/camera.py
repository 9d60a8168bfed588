"""Times the native tracker on videos of a person, and a picture's way from capture to a frame.

python benchmarks/camera.py VIDEO... [--seconds 10]
"""

import argparse
import select
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from streamrec.camera.assets import Assets
from streamrec.camera.joints import LAYOUTS, JointPlacer
from streamrec.camera.landmarks import Track
from streamrec.camera.pictures import from_video
from streamrec.camera.tracker import Tracker
from streamrec.sources import open_source

CUT_S = 1000.0  # between two videos, so that each begins with a detection


def costs_ms(videos: list[Path], track: Track) -> np.ndarray:
    """Return each picture's milliseconds of processor time, and by the clock."""
    tracker, placer, costs = Tracker(track, Assets()), JointPlacer(), []
    for number, video in enumerate(videos):
        for t, picture in from_video(video):
            used, began = time.thread_time(), time.perf_counter()
            placer.joints(tracker.find(picture, number * CUT_S + t))
            costs.append((time.thread_time() - used, time.perf_counter() - began))
    return 1000 * np.array(costs)


def delays_ms(video: Path, track: Track, seconds: float) -> list[float]:
    """Play a video as a camera. Return the milliseconds from each capture to its frame."""
    delays: list[float] = []
    with closing(open_source(f"camera://{video}?track={track}")) as source:
        end = time.time() + 60
        while time.time() < end:
            for fileno in select.select(source.filenos(), [], [], 0.1)[0]:
                for frame in source.read(fileno) or ():
                    end = end if delays else time.time() + seconds
                    delays.append(1000 * (time.time() - (frame.t or 0.0)))
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=10.0, help="of playing the first video")
    arguments = parser.parse_args()
    print("Milliseconds: the median, and the 95th percentile")
    print(f"{'track':6}{'processor':>14}{'clock':>14}{'live delay':>14}{'live frames/s':>15}")
    for track in LAYOUTS:
        used, clock = costs_ms(arguments.videos, track).T
        delays = delays_ms(arguments.videos[0], track, arguments.seconds)
        cells = "".join(
            f"{ms:7.1f}" for v in (used, clock, delays) for ms in np.percentile(v, (50, 95))
        )
        print(f"{track:6}{cells}{len(delays) / arguments.seconds:15.1f}")


if __name__ == "__main__":
    main()
