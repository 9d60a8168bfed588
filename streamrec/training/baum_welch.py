"""A left-to-right HMM for hmmlearn to train, that sees a vector and sub-primitive symbols."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
ITERATIONS = 3
PRIOR = 1.0  # pseudo-counts, so that no state or transition ever dies


class ChainHmm(BaseHMM):
    """A row of data is a whitened vector of `means_.shape[1]` numbers, then one-hot symbols.

    Every sequence starts in the first state and ends in the last.
    """

    means_: Doubles
    odds_: Doubles  # (states, symbols): log-odds of a symbol against its rate in all the data
    counts_: Doubles

    def __init__(self, states: int, rates: Doubles, weight: float) -> None:
        super().__init__(states, n_iter=ITERATIONS, tol=-np.inf, params="", init_params="")
        self.states, self.rates, self.weight = states, rates, weight
        self.startprob_ = np.eye(states)[0]
        self.monitor_.report = lambda _: None

    def start(self, sequences: Sequence[Doubles], states: Sequence[NDArray[np.int64]]) -> None:
        """Begin from a given state for each row."""
        member = np.eye(self.states)[np.concatenate(states)]
        data = np.concatenate(sequences)
        self._do_mstep({"nobs": len(sequences), "post": member.sum(0), "sums": member.T @ data})

    def _compute_log_likelihood(self, data: Doubles) -> Doubles:
        weights = np.hstack([self.means_, self.weight * self.odds_])
        likelihood = data @ weights.T - 0.5 * np.square(self.means_).sum(axis=1)
        likelihood[-1, :-1] -= 1e4
        return likelihood

    def _initialize_sufficient_statistics(self) -> dict[str, Any]:
        return {"nobs": 0, "post": 0.0, "sums": 0.0}

    def _accumulate_sufficient_statistics(
        self, stats: dict[str, Any], data: Doubles, _: Doubles, posteriors: Doubles, *__: Doubles
    ) -> None:
        stats["nobs"] += 1
        stats["post"] += posteriors.sum(axis=0)
        stats["sums"] += posteriors.T @ data

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        self.counts_ = counts = stats["post"] + 1e-6
        vectors, symbols = np.hsplit(stats["sums"], [stats["sums"].shape[1] - len(self.rates)])
        self.means_ = vectors / counts[:, None]
        self.odds_ = np.log((symbols / self.rates + 10 * PRIOR) / (counts[:, None] + 10 * PRIOR))
        # Each sequence leaves each state exactly once.
        leave = np.clip((stats["nobs"] + PRIOR) / (counts + 2 * PRIOR), 0.02, 0.9)
        self.leave_ = leave
        self.transmat_ = np.diag([*(1 - leave[:-1]), 1]) + np.diag(leave[:-1], 1)

    def _init(self, *_: Any) -> None:
        pass

    def _check(self) -> None:
        pass
