"""What the scorer is told about a candidate.

Every feature is a count, a ratio, or a distance between things of unit size, so that it means the
same for any device. The scorer's file refers to them by name. After a change to what one of them
means, the scorer must be fitted again, as docs/reference/scorer.md describes.
"""

from typing import NamedTuple

from streamrec.kernels.blocks import record


class Features(NamedTuple):
    # The lesson. Training fills these in for each variant.
    kind: float
    examples: float  # of this variant
    gestures: float  # in the model
    streams_s: float  # seconds of the lesson that show what happens between gestures
    columns: float  # that the verifier sees
    other_columns: float  # of the other parts that the model uses
    usual_others: float  # as `others` below, in its examples
    direction_spread: float  # between its examples, as `direction`, `shape` and `posture` below
    shape_spread: float
    posture_spread: float
    synthetic_cost: float  # of its best proposals in synthetic motion: low for a common shape
    synthetic_detector: float  # the detector's highest outputs there

    # The stream: one if the performer is taken to be gesturing already, and else zero.
    engaged: float

    # The proposal, and the linear detector.
    cost: float  # the HMM's mean cost; or for a window, how far the SVM is from sure
    cost_lead: float  # by which it is cheaper than `synthetic_cost`
    cost_margin: float  # by which it is cheaper than other gestures' proposals at that time
    rivals: float  # the number of those
    held_s: float  # for which a window has been proposed
    detector: float  # about one for the gesture, and zero for anything else
    detector_lead: float  # by which it exceeds `synthetic_detector`

    # Distances to the nearest example, and then to the examples on average.
    direction: float
    shape: float
    posture: float  # in units of the examples' size
    last_posture: float
    travel: float  # between the shares of the path that each column covers
    box: float  # between the proportions of the bounding boxes
    mean_direction: float
    mean_shape: float
    mean_posture: float
    ignored: float  # near zero beside an example, and near one beside motion to ignore

    # Logarithms of the segment's measures, and then of their ratios to the examples'.
    own_size: float
    own_speed: float
    own_winding: float  # its length over its size
    size: float
    duration: float
    length: float
    speed: float
    winding: float

    # How it lies in the stream. The speeds are relative to its own.
    openness: float  # the distance between its ends, over its size
    end_speed: float
    speed_before: float
    speed_earlier: float

    # The other parts.
    others: float  # their share of all the motion
    others_excess: float  # over that in the examples
    others_cosine: float  # between their motion and the examples'
    others_posture: float  # the distance from the examples', in units
    body_cosine: float  # the mean between the directions of all parts together, and the examples'


FEATURES = record(Features)
