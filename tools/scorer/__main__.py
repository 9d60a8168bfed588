"""Fit the scorer on random lessons from a folder of packed data sets.

python -m tools.scorer DATA
python -m tools.scorer DATA --corpus corpus.npy --without ucf everyday -o without-ucf.npz
"""

import argparse
import os
from pathlib import Path

import numpy as np
from rich.progress import track

from streamrec.recognition import weights
from tools.scorer import corpus
from tools.scorer.datasets import manifest
from tools.scorer.trees import fit_scorer


def main() -> None:
    families = np.array([entry.family for entry in manifest().values()])
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with the sets that sets.toml names")
    parser.add_argument("-o", "--output", type=Path, default=weights.PATH)
    parser.add_argument("--lessons", type=int, default=800, help="how many to draw")
    parser.add_argument("--corpus", type=Path, help="a .npy file that keeps their candidates")
    parser.add_argument(
        "--without", nargs="+", default=[], choices=sorted(set(families)), metavar="FAMILY"
    )
    arguments = parser.parse_args()
    if arguments.corpus and arguments.corpus.exists():
        rows = np.load(arguments.corpus)
    else:
        lessons = corpus.build(arguments.data, range(arguments.lessons), os.cpu_count() or 1)
        rows = np.concatenate(list(track(lessons, "Lessons", arguments.lessons)))
        if arguments.corpus:
            np.save(arguments.corpus, rows)
    kept = ~np.isin(families, arguments.without)
    rows = rows[kept[rows["set"]] & kept[rows["source"]]]
    weights.save_scorer(fit_scorer(rows), arguments.output)
    print(f"{arguments.output}: {len(rows)} candidates of {len(set(rows['lesson']))} lessons")


if __name__ == "__main__":
    main()
