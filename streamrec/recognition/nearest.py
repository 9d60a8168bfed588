"""Which gesture a stretch was probably meant as, when it was announced as none.

The scorer was fitted to tell gestures from everything else, so it ranks improbable candidates
poorly. The discriminants rank them well, but always favour some gesture. The two are added, with
weights that are rounded from a logistic fit to real misses and to motion that was no gesture.
"""

import numpy as np

from streamrec.frames import Floats
from streamrec.recognition.clips import likeness
from streamrec.recognition.stretch import Stretch

# Log-odds: to begin with; for each of the scorer's; for a cosine of one in the discriminants'
# space; if all of the motion is that of other parts; and for being a mirror image.
PRIOR, SCORER, LIKENESS, OTHER_PARTS, MIRRORED = 2.6, 0.47, 5.4, -2.7, -2.3
USUAL_LIKENESS = 0.65  # the cosine that is no evidence either way


def nearness_of(stretch: Stretch) -> Floats:
    """Return for each variant the log-odds that the stretch is a try at it, rather than at none."""
    model, whole = stretch.model, stretch.whole
    cosines = likeness(model, stretch.clip.rows[stretch.during])
    alike = cosines[model.parameters.variants["gesture"]] - USUAL_LIKENESS
    alike *= 1 - 1 / len(model.labels)  # among few gestures, anything is like one of them
    evidence = SCORER * whole.scored["odds"] + OTHER_PARTS * whole.features["others"]
    return np.asarray(PRIOR + evidence + LIKENESS * alike, np.float32)


def chances_of(stretch: Stretch) -> Floats:
    """Return for each gesture the chance that it was meant, with either side.

    What their sum lacks of one is the chance that none was.
    """
    odds = np.exp(nearness_of(stretch))
    if image := stretch.mirror_image:
        odds += np.exp(nearness_of(image) + MIRRORED)
    each = np.bincount(stretch.model.parameters.variants["gesture"], odds)
    return np.asarray(each / (1 + each.sum()), np.float32)
