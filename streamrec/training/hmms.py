"""The gestures' HMMs, and the projection in which both recognisers observe.

A gesture gets a chain for each way in which it is made, and one more if it repeats freely, like a
wave. All Gaussians share one covariance, which is how the parts that matter are found: a direction
in which performances of the same moment differ counts for little.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from streamrec.frames import Floats
from streamrec.kernels import forward, proposals
from streamrec.kernels.algebra import NEVER, Ints, f32, padded
from streamrec.kernels.forward import Hmms
from streamrec.kernels.observation import WIDTH
from streamrec.kernels.proposals import ORDERED, POSE, REPEATING, Chains
from streamrec.training.baum_welch import ChainHmm, Doubles
from streamrec.training.rehearsal import resampled

MOST_WAYS = 3
MOST_SEQUENCES = 40  # that train a chain
STATE_S = 0.08
GAUSSIANS = {POSE: 3, REPEATING: 8}
FILLERS = 64
SHRINKAGE = 0.1
# In log-likelihood a second. SPREAD is twice what a gesture's own ticks typically lose.
SPREAD, BONUS, WORST = 240.0, 110.0, 120.0
IDLE = 0.15  # of the bonus, lost on every tick, so that no path gathers rest
SLOWEST, SLACK_S = 2.5, 0.2  # a state is reached within this many times its usual time, plus this
MOST_LOST = 0.25  # of the bonus; beyond that the Gaussians are widened
SYMBOL_WEIGHT = 3.0
FLOOR = 0.04  # of the bonus for a whole gesture
POSE_UNREST = 1.0  # of the bonus, lost by a pose while the performer moves
REPEATERS = 0.1  # the share of its performances that must repeat, for a gesture to repeat freely
POSE_CEILING = 6.0  # so that a pose's score ends with the pose
LAG_S, POSE_S, POSE_STRIDE_S = 0.15, 0.5, 0.1


@dataclass(frozen=True)
class Seen:
    """A stretch of ticks, as `observe_all` gives it."""

    features: Floats
    symbols: Ints
    speeds: Floats

    def __getitem__(self, ticks: slice | Ints) -> "Seen":
        return Seen(self.features[ticks], self.symbols[ticks], self.speeds[ticks])


@dataclass
class _Chain:
    gesture: int
    kind: int
    sequences: list[Seen]
    ticks: float
    longest: int
    means: Doubles  # in feature space
    counts: Doubles
    hmm: ChainHmm | None = None


def clusters(points: np.ndarray, count: int, tries: int = 1) -> Ints:
    """A label from zero upwards for each point. There may be fewer clusters than asked for."""
    count = min(count, len(np.unique(points[:, :64].round(4), axis=0)))
    if count < 2:
        return np.zeros(len(points), int)
    found = KMeans(count, n_init=tries, max_iter=15, random_state=0).fit_predict(points)
    return np.unique(found, return_inverse=True)[1]


def fit_hmms(
    gestures: Sequence[Sequence[Seen]],
    examples: Sequence[int],
    held: Sequence[bool],
    other: Seen,
    rate: float,
    slow: float,
    symbols: int,
) -> tuple[Floats, Hmms, Chains]:
    """From each gesture's rehearsed performances, and its number of real ones."""
    columns = int(np.flatnonzero((other.features == 1).all(axis=0))[-1]) // 2
    chains = [
        _start(gesture, kind, sequences, rate, slow)
        for gesture, own in enumerate(gestures)
        for kind, sequences in _ways(list(own), examples[gesture], held[gesture], columns)
    ]
    one_hot = np.eye(symbols)
    rates = np.concatenate([other.symbols, *(s.symbols for c in chains for s in c.sequences)])
    rates = one_hot[rates[:: 1 + len(rates) // 20_000]].mean(axis=0).ravel() + 1e-3
    whiten = _whitening(chains) * np.sqrt(3 * SPREAD / 30)
    for chain in (chain for chain in chains if chain.kind == ORDERED):
        data = [
            np.hstack([s.features @ whiten, one_hot[s.symbols].reshape(len(s.speeds), -1)])
            for s in chain.sequences
        ]
        hmm = chain.hmm = ChainHmm(len(chain.means), rates, SYMBOL_WEIGHT / rate)
        hmm.start(data, [_evenly(s, len(chain.means), slow) for s in chain.sequences])
        hmm.fit(np.concatenate(data), [len(rows) for rows in data])
        chain.means, chain.counts = np.linalg.solve(whiten.T, hmm.means_.T).T, hmm.counts_
    whiten = _whitening(chains) * np.sqrt(SPREAD / rate)
    others = other.features @ whiten
    groups = clusters(others, FILLERS)
    fillers = np.array([others[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
    means = np.concatenate([*(chain.means @ whiten for chain in chains), fillers])
    ease = np.sqrt(min(1, MOST_LOST / _lost(chains, whiten, means, slow, rate)))
    whiten, means = ease * whiten, ease * means
    centre = means.mean(axis=0)
    axes = np.linalg.eigh((means - centre).T @ (means - centre))[1][:, ::-1][:, :WIDTH]
    projection = (whiten @ axes).T
    projection[:, 2 * columns] -= centre @ axes
    return padded(projection), *_export(chains, (means - centre) @ axes, rate, symbols)


def _repeats(seen: Seen, columns: int) -> bool:
    """Whether the directions of motion come round two and a half times or more."""
    directions = seen.features[:, :columns] - seen.features[:, :columns].mean(axis=0)
    ticks = len(directions)
    power = np.square(np.abs(np.fft.rfft(directions, 2 * ticks, axis=0))).sum(axis=1)
    echo = np.fft.irfft(power)[: int(ticks / 2.5) + 1]
    echo = echo / (echo[0] + 1e-9) * ticks / (ticks - np.arange(len(echo)))
    return bool((echo < 0).any() and echo[(echo < 0).argmax() :].max() > 0.4)


def _ways(
    sequences: list[Seen], examples: int, held: bool, columns: int
) -> list[tuple[int, list[Seen]]]:
    sequences = sequences[:: 1 + len(sequences) // (2 * MOST_WAYS * MOST_SEQUENCES)]
    if held:
        return [(POSE, sequences)]
    courses = [
        resampled(s.features[:, :columns], np.linspace(0, len(s.speeds) - 1, 8)) for s in sequences
    ]
    way = clusters(np.reshape(courses, (len(courses), -1)), min(MOST_WAYS, examples), 3)
    ways = [
        [s for s, its in zip(sequences, way, strict=True) if its == w] for w in range(way.max() + 1)
    ]
    found = [(ORDERED, own) for own in ways if len(own) >= min(3, max(map(len, ways)))]
    repeating = [s for s in sequences if _repeats(s, columns)]
    return found + [(REPEATING, repeating)] * (len(repeating) > REPEATERS * len(sequences))


def _evenly(seen: Seen, states: int, slow: float) -> Ints:
    clock = np.cumsum(seen.speeds + 2 * slow)
    by_clock = np.minimum(
        ((clock - clock[0]) / (clock[-1] - clock[0]) * states).astype(int), states - 1
    )
    by_time = np.arange(len(clock)) * states // len(clock)
    return by_clock if len(np.unique(by_clock)) == states else by_time


def _start(gesture: int, kind: int, sequences: list[Seen], rate: float, slow: float) -> _Chain:
    lengths = [len(s.speeds) for s in sequences]
    ticks = float(np.median(lengths))
    if kind == ORDERED:
        most = 16 * max(1, np.sqrt(ticks / rate / 2.5))
        states = round(np.clip(ticks / max(2.5, STATE_S * rate), np.clip(ticks // 2, 2, 4), most))
        sequences = [s for s in sequences if len(s.speeds) >= states]
    sequences = sequences[:: -(-len(sequences) // MOST_SEQUENCES)]
    if kind == POSE:
        sequences = [s[: round(2 * rate)] for s in sequences]
    features = np.concatenate([s.features for s in sequences])
    if kind == ORDERED:
        state = np.concatenate([_evenly(s, states, slow) for s in sequences])
    else:
        state = clusters(features, GAUSSIANS[kind])
    member = np.eye(state.max() + 1)[state]
    counts = member.sum(axis=0)
    return _Chain(
        gesture, kind, sequences, ticks, max(lengths), member.T @ features / counts[:, None], counts
    )


def _whitening(chains: Sequence[_Chain]) -> Doubles:
    """A map under which a tick's mean squared distance from its own state is one."""
    scatter = 0.0
    for chain in chains:
        features = np.concatenate([s.features for s in chain.sequences]).astype(float)
        scatter = scatter + features.T @ features - chain.means.T * chain.counts @ chain.means
    within = np.asarray(scatter) / sum(chain.counts.sum() for chain in chains)
    typical = np.square(within).sum() / (np.trace(within) + 1e-12) + 1e-4
    whiten = np.linalg.cholesky(np.linalg.inv(within + SHRINKAGE * typical * np.eye(len(within))))
    return whiten / np.sqrt(np.trace(whiten.T @ within @ whiten) + 1e-3)


def _lost(
    chains: Sequence[_Chain], whiten: Doubles, means: Doubles, slow: float, rate: float
) -> float:
    """The share of its bonus that a true performance loses to the filler.

    With few dimensions and many states, some state of another gesture nearly always fits better.
    """
    lost, earned, first, offsets = 1e-9, 1e-9, 0, 0.5 * np.square(means).sum(axis=1)
    for chain in chains:
        states = len(chain.means)
        for seen in chain.sequences[:: 1 + len(chain.sequences) // 4] if chain.hmm else ():
            fits = seen.features @ whiten @ means.T - offsets
            near = abs(np.arange(states) - _evenly(seen, states, slow)[:, None]) <= 1 + states // 8
            lost += (
                fits.max(axis=1)
                - np.where(near, fits[:, first : first + states], -np.inf).max(axis=1)
            ).sum()
            earned += BONUS / rate * (seen.speeds / (seen.speeds + slow)).sum()
        first += states
    return lost / earned


def _export(
    chains: Sequence[_Chain], means: Doubles, rate: float, symbols: int
) -> tuple[Hmms, Chains]:
    """`means` has the chains' Gaussians in order, then the filler's."""
    sizes = [len(chain.means) if chain.hmm else 1 for chain in chains]
    tracks = chains[0].sequences[0].symbols.shape[1]
    table = padded(np.zeros((forward.ROWS, sum(sizes))))
    states = table.shape[1]
    table[[forward.STAY, forward.ENTER]], table[forward.CEILING] = NEVER, -NEVER
    odds = np.zeros((tracks, symbols, states), f32)
    order, further, owners, rows = np.zeros(states, int), list[int](), [], []
    first = gaussian = 0
    for chain, size in zip(chains, sizes, strict=True):
        own = table[:, first : first + size]
        order[first : first + size] = range(gaussian, gaussian + size)
        further += range(gaussian + size, gaussian + len(chain.means))
        owners += [first] * (len(chain.means) - size)
        own[forward.OPENS, 0], own[forward.ENTER, 0], own[forward.STAY] = 1, 0, 0
        own[forward.OLDEST] = min(3 * chain.ticks, 1.4 * chain.longest) + 0.6 * rate
        if chain.hmm:
            own[forward.STAY], own[forward.ENTER, 1:] = (
                np.log(1 - chain.hmm.leave_),
                np.log(chain.hmm.leave_[:-1]),
            )
            own[forward.MOVING_BONUS], own[forward.BONUS] = BONUS / rate, -IDLE * BONUS / rate
            usual = np.cumsum(chain.counts) / chain.counts.sum() * chain.ticks
            own[forward.OLDEST] = np.minimum(own[forward.OLDEST], SLOWEST * usual + SLACK_S * rate)
            odds[..., first : first + size] = chain.hmm.weight * chain.hmm.odds_.T.reshape(
                tracks, symbols, size
            )
        elif chain.kind == REPEATING:
            own[forward.MOVING_BONUS], own[forward.BONUS] = 0.8 * BONUS / rate, -0.15 * BONUS / rate
        else:
            own[forward.BONUS], own[forward.CEILING], own[forward.OLDEST] = (
                BONUS / rate,
                POSE_CEILING,
                -NEVER,
            )
            own[forward.MOVING_BONUS] = -POSE_UNREST * BONUS / rate
        rows.append((chain.gesture, chain.kind, first, first + size - 1, round(chain.ticks)))
        first, gaussian = first + size, gaussian + len(chain.means)
    means = means[[*order, *further, *range(gaussian, len(means))]]
    hmms = Hmms(
        padded(means.T),
        padded(-0.5 * np.square(means).sum(axis=1), float(NEVER)),
        np.array(owners, np.int64),
        odds,
        table,
        WORST / rate,
    )
    whole = np.array([BONUS * chain.ticks / rate for chain in chains], f32)
    kinds = np.array([chain.kind for chain in chains])
    return hmms, proposals.Chains(
        np.array(rows, np.int64),
        np.where(kinds == POSE, 1, FLOOR * whole * np.where(kinds == REPEATING, 3, 1)).astype(f32),
        np.where(kinds == POSE, POSE_CEILING, 0.55 * whole).astype(f32),
        round(LAG_S * rate),
        max(2, round(POSE_S * rate)),
        max(1, round(POSE_STRIDE_S * rate)),
    )
