"""From examples to a model. Only this package imports scikit-learn and hmmlearn."""

from collections.abc import Callable, Sequence

from streamrec.errors import StreamrecError
from streamrec.language.vocabulary import Vocabulary
from streamrec.model import Model
from streamrec.recording import Example
from streamrec.settings import Settings
from streamrec.training.fit import fit
from streamrec.training.material import gather
from streamrec.training.mirror import with_mirrored


def train(
    examples: Sequence[Example],
    settings: Settings | None = None,
    vocabulary: Vocabulary | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Model:
    """The same examples and settings give the same model."""
    settings, vocabulary = settings or Settings(), vocabulary or Vocabulary.parse("")
    settings.check()
    progress("conditioning the examples")
    # A span may name an L2 pattern, for `evaluate` to score. That is no L1 gesture to learn.
    motions = {motion for pattern in vocabulary.patterns.values() for motion in pattern.motions}
    material = gather(examples, frozenset(vocabulary.patterns.keys() - motions))
    vocabulary.check(material.labels)
    for label in (*settings.mirror, *settings.gesture_sensitivity):
        if label not in material.labels:
            raise StreamrecError(f"no gesture is called {label!r}: {', '.join(material.labels)}")
    fitted = fit(with_mirrored(material, settings.mirror), settings, progress)
    kept = tuple(examples)
    return Model(
        layout=material.layout,
        rate=material.rate,
        labels=material.labels,
        durations=fitted.durations,
        settings=settings,
        vocabulary=vocabulary,
        advice=fitted.advice,
        tracks=fitted.tracks,
        parameters=fitted.parameters,
        examples=lambda: list(kept),
    )
