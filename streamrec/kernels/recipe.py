"""The tuned numbers that describe motion and propose candidates. A model keeps its own.

Whether a candidate is its gesture is not set here: the learnt scorer decides that.

A row's unit is a bone's length, so a direction that turns by a radian moves by one. A cost is a
negative log-likelihood for one point of a path. Variations are standard deviations.
"""

from typing import NamedTuple

from streamrec.kernels.blocks import record


class Recipe(NamedTuple):
    # Set for each model.
    rate: float = 50.0  # ticks a second
    beta: int = 3

    # Rows
    smoothing_s: float = 0.03  # hides jitter, and adds this much delay
    heading_s: float = 0.3  # half a stride, so that a twist of the trunk counts as a motion
    headset_s: float = 3.0  # a head looks about, so the heading follows it slowly
    bridge_s: float = 0.35  # a part that is untracked for longer is lost
    minor_weight: float = 0.4  # of a hand, foot or head against a limb, since they wobble more
    velocity_s: float = 0.25  # an acceleration that is smoothed for so long is like a velocity

    # Examples
    part_share: float = 0.5  # of the widest part's range, for a part to belong to a gesture
    leg_salience: float = 1.6  # arms swing along with legs, far more than legs with arms
    variant_cosine: float = 0.75  # between the parts' ranges in two examples of one variant
    trim_share: float = 0.15  # of a clip's top speed, below which its ends are rest
    still: float = 0.15  # units that a held part may stray
    hold_s: float = 0.7  # stillness that makes a pose; a punch pauses for less
    periodic: float = 0.7  # the autocorrelation, a cycle later, of motion that goes on

    # HMMs
    step_share: float = 0.3  # of a gesture's size: about twenty steps round a circle
    least_states: int = 14  # so that a straight stroke has a shape too
    most_states: int = 80
    least_spread: float = 0.35  # units: however small the gesture, people hold a limb differently
    place_weight: float = 0.4  # against direction; the scorer looks at places more closely
    end_share: float = 0.15  # of a chain at each end, which weighs less and may be left out
    good_cost: float = 0.3  # the mean cost of a careful repetition
    poor_cost: float = 1.1  # the most that is proposed, and the cost of each state left out
    most_cost: float = 2.5  # of one point, so that a wild one does not end a path
    warp_cost: float = 0.12  # of staying in a state or skipping one
    symbol_weight: float = 0.05  # noise decides most four-point tests
    stall_s: float = 0.5  # a pause that is so much longer than the example's ends a path
    slowest: float = 2.5  # times the example's duration
    onset_s: float = 0.18  # the time that a movement takes to gather speed, or to lose it
    settle_s: float = 0.08  # without a better end, before a proposal; also between two windows

    # Detectors
    copies: int = 48  # varied copies of a variant's examples, in all
    variation: float = 0.18  # of a copy's turn (radians), log size, place (units) and bending
    pace_variation: float = 0.35  # of a copy's log pace
    background_s: float = 1200.0  # of synthetic motion; less holds too few look-alikes
    filters: int = 32  # for each column that a detector sees
    ridge: float = 0.5
    discriminant_gain: float = 25.0  # log-odds for a cosine of one, in naming a whole clip

    # Windows
    pose_window_s: float = 0.3  # about as long as a hand rests in passing
    pose_leeway: float = 2.3  # spreads from every example, beyond which a window is wrong
    label_gain: float = 8.0  # log-odds for an SVM decision of one that lasts a whole window
    switch: float = 0.02  # the label HMM's chance of changing state between two windows

    # Decisions
    engaged_s: float = 10.0  # in which the chance that another gesture follows falls by e
    evidence_offset: float = 6.0  # log-odds that each unit of distance counts for in itself
    rival_cost: float = 0.08  # a path that fits worse by more than this is not waited for


RECIPE = record(Recipe)
