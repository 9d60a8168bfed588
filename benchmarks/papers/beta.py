"""Yang et al.'s Table 5: accuracy of sub-primitive strings and a discrete HMM a class, by beta.

Each draw takes 16 classes at random, and half of each one's clips for training.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks.papers.clips import add_paths, arguments, load_clips, path_of, rate_of
from benchmarks.papers.yang import PARSERS, Symbols
from streamrec.kernels.primitives import Doubles
from streamrec.primitives import symbol_count

CLASSES, BETAS = 16, (1, 2, 3, 4)
PRIOR = 1.01  # without one, a symbol unseen in training rules a class out


def fitted(strings: Sequence[Symbols], beta: int) -> CategoricalHMM:
    """As many states as the longest string, from a random start."""
    lengths = [len(string) for string in strings]
    hmm = CategoricalHMM(
        max(lengths),
        startprob_prior=PRIOR,
        transmat_prior=PRIOR,
        emissionprob_prior=PRIOR,
        n_features=symbol_count(beta),
        n_iter=20,
        random_state=0,
        implementation="scaling",
    )
    return hmm.fit(np.concatenate(strings)[:, None], lengths)


def accuracy(classes: Sequence[Sequence[Doubles]], parser: str, rate: float, beta: int) -> float:
    training = [paths[::2] for paths in classes]
    describe = PARSERS[parser]([path for paths in training for path in paths], rate, beta)
    hmms = [fitted([describe(path).sub_primitives for path in paths], beta) for paths in training]
    right = []
    for truth, paths in enumerate(classes):
        for path in paths[1::2]:
            string = np.array(describe(path).sub_primitives)[:, None]
            right.append(np.argmax([hmm.score(string) for hmm in hmms]) == truth)
    return float(np.mean(right))


def main() -> None:
    parser = arguments(__doc__)
    add_paths(parser)
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    clips, by_label = load_clips(*options.folders), defaultdict(list)
    for clip in clips:
        by_label[clip.label].append(path_of(clip, options.joint))
    rng, every, rate = np.random.default_rng(0), list(by_label.values()), rate_of(clips)
    draws = [
        [[every[c][i] for i in rng.permutation(len(every[c]))] for c in chosen]
        for chosen in (rng.permutation(len(every))[:CLASSES] for _ in range(options.draws))
    ]
    print(f"mean and standard deviation of {options.draws} draws of {len(draws[0])} classes")
    for name in PARSERS:
        for beta in BETAS:
            scores = [accuracy(draw, name, rate, beta) for draw in draws]
            print(f"{name:12}beta {beta}  {np.mean(scores):.3f}  {np.std(scores):.3f}", flush=True)


if __name__ == "__main__":
    main()
