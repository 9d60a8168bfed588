"""Synthetic ordinary motion, which gives the detectors look-alikes that no lesson shows.

It is a chain of goals with smooth moves between them. The numbers below describe that motion.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from streamrec.frames import Floats
from streamrec.kernels.algebra import f32
from streamrec.kernels.recipe import Recipe
from streamrec.training.augmentation import Random, normal, possible
from streamrec.training.parts import Space

MOVE_S, MOVE_SPREAD = 0.55, 0.45  # a move's usual duration, and the deviation of its logarithm
REACHES = 0.05, 0.25, 0.5, 0.8  # deviations of a goal from a posture of the lesson, in units
WANDER = 0.7  # the deviation of a goal along a path
RETURNS, ADJUSTS = 0.3, 0.15  # the shares of moves that go back, and that are only slight
SLIGHT = 0.15  # the size of a slight move against a whole one, and of the noise in units
SMOOTHING_S = 0.1


def synthetic_rows(seen: Floats, space: Space, random: Random, recipe: Recipe) -> Floats:
    """Return `background_s` of reaching, swinging and fidgeting, between rows like those `seen`."""
    count, columns = int(recipe.background_s / recipe.pose_window_s), seen.shape[1]
    usual = seen[random.integers(len(seen), size=count)] * space.placed
    reach = random.choice(REACHES, (count, 1)).astype(f32)
    goals = usual + reach * normal(random, 1, count, columns)
    goals += normal(random, WANDER, count, columns) * (1 - space.placed)
    habit = random.random(count)
    for index in range(2, count):
        if habit[index] < RETURNS:
            goals[index] = goals[index - 2]
        elif habit[index] < RETURNS + ADJUSTS:
            goals[index] = goals[index - 1] + SLIGHT * (goals[index] - goals[index - 1])
    ends = np.cumsum(recipe.rate * MOVE_S * np.exp(normal(random, MOVE_SPREAD, count)))
    at = np.interp(np.arange(int(recipe.background_s * recipe.rate)), ends, np.arange(count))
    whole = np.minimum(at.astype(int), count - 2)
    ease = np.sin(np.pi / 2 * (at - whole)).astype(f32)[:, None] ** 2
    rows = goals[whole] + ease * (goals[whole + 1] - goals[whole])
    rows += normal(random, SLIGHT, *rows.shape)
    return possible(gaussian_filter1d(rows, SMOOTHING_S * recipe.rate, axis=0), space)
