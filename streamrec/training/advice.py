"""What training noticed, by judging each example with a verifier that had not seen it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamrec.training.discriminants import HeldOut
from streamrec.training.material import Performance

CLOSE = 0.25  # difference in likeness within which two gestures could be taken for each other
CONFUSED = 0.2  # the share of two gestures' examples that must be that close
WRONG = 0.35  # difference in likeness by which another label must fit an example better
MOST = 5  # lines of each kind


def advise(
    labels: Sequence[str], judged: Sequence[Performance], held_out: HeldOut
) -> tuple[str, ...]:
    if len(labels) < 2 or not judged:
        return ()
    truth, each = np.array([p.gesture for p in judged]), np.arange(len(judged))
    likeness, sizes = held_out.likeness.copy(), np.bincount(truth, minlength=len(labels))
    own = likeness[each, truth]
    likeness[each, truth] = -np.inf
    rival = likeness.argmax(axis=1)
    lead = own - likeness[each, rival]
    odd = [
        i for i in np.argsort(lead) if lead[i] < -WRONG and np.median(lead[truth == truth[i]]) > 0
    ]
    close = Counter(tuple(sorted((truth[i], rival[i]))) for i in each[lead < CLOSE] if i not in odd)
    confused = [
        f"{labels[a]!r} and {labels[b]!r} are easily confused ({count} of their {total} examples "
        "fit both). Make them differ more, or add examples."
        for (a, b), count in close.most_common()
        if count >= max(2, CONFUSED * (total := sizes[a] + sizes[b]))
    ]
    mislabelled = [
        f"{judged[i].name} is labelled {labels[truth[i]]!r} but looks like {labels[rival[i]]!r}."
        for i in odd
    ]
    # A wrong label also makes two gestures look alike, so it is the thing to mend first.
    return (*mislabelled[:MOST], *confused[:MOST])
