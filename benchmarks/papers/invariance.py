"""Yang et al.'s Tables 1 and 2: how far a path's strings move when the path is changed.

The distance is dynamic time warping with 1 for unlike symbols, divided by the longer string.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.papers.clips import add_paths, arguments, load_clips, path_of, rate_of
from benchmarks.papers.yang import PARSERS, Symbols
from streamrec.body import quaternions
from streamrec.kernels.primitives import Doubles


def distance(first: Symbols, second: Symbols) -> float:
    row = [0.0] + [np.inf] * len(second)
    for a in first:
        above, row = row, [np.inf]
        for at, b in enumerate(second):
            row.append((a != b) + min(above[at], above[at + 1], row[at]))
    return row[-1] / max(len(first), len(second))


def changes(rng: np.random.Generator) -> dict[str, Callable[[Doubles], Doubles]]:
    def turned(path: Doubles) -> Doubles:
        return path @ quaternions.to_matrix(quaternions.normalise(rng.normal(size=4))).T

    def stretched(path: Doubles, axes: int) -> Doubles:
        return path * rng.permutation([*rng.uniform(0.5, 2, axes), *[1] * (3 - axes)])

    return {
        "Rotated": turned,
        "Scaled evenly": lambda path: path * rng.uniform(0.5, 2),
        "Scaled on two axes": lambda path: stretched(path, 2),
        "Scaled on three axes": lambda path: stretched(path, 3),
        "Scaled on three axes, rotated": lambda path: turned(stretched(path, 3)),
        "Reversed": lambda path: path[::-1],
    }


def main() -> None:
    parser = arguments(__doc__)
    add_paths(parser)
    options = parser.parse_args()
    clips = load_clips(*options.folders)
    paths, rate = [path_of(clip, options.joint) for clip in clips], rate_of(clips)
    print(f"{len(paths)} paths\n{'parser':12}{'change':32}primitives  sub-primitives")
    for name, fit in PARSERS.items():
        describe, rng = fit(paths, rate, 3), np.random.default_rng(0)
        before = [describe(path) for path in paths]
        after = {
            change: [describe(apply(path)) for path in paths]
            for change, apply in changes(rng).items()
        }
        after["Another clip, for comparison"] = [before[i] for i in rng.permutation(len(paths))]
        for change, described in after.items():
            order = -1 if change == "Reversed" else 1
            distances = [
                [distance(a, b[::order]) for a, b in zip(old, new, strict=True)]
                for old, new in zip(before, described, strict=True)
            ]
            coarse, fine = np.mean(distances, axis=0)
            print(f"{name:12}{change:32}{coarse:10.3f}{fine:16.3f}", flush=True)


if __name__ == "__main__":
    main()
