"""From examples to a model. Only this package imports scikit-learn and hmmlearn."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from streamrec.errors import StreamrecError
from streamrec.kernels.recipe import Recipe
from streamrec.language.vocabulary import Vocabulary
from streamrec.primitives import default_tuning
from streamrec.recognition.trained import Trained
from streamrec.recording import Example
from streamrec.settings import Settings
from streamrec.training.advice import MOST
from streamrec.training.dataset import gather
from streamrec.training.fit import fit
from streamrec.training.mirror import with_mirrored
from streamrec.training.profile import profile_of
from streamrec.training.selection import Selection
from streamrec.training.tracks import tracks_of


def learn(
    examples: Sequence[Example],
    settings: Settings,
    vocabulary: Vocabulary,
    progress: Callable[[str], None] = lambda _: None,
    recipe: Recipe | None = None,
) -> Trained:
    """Train on the examples, and tell `progress` each step. The same input gives the same model.

    Raises StreamrecError, with the cause, if the examples or settings cannot be used.
    """
    settings.check()
    default_tuning(settings.beta)  # refuses a wrong one
    progress("conditioning the examples")
    dataset = gather(_of_level_one(examples, vocabulary))
    vocabulary.check(dataset.labels)
    mirror = dataset.labels if "all" in settings.mirror else settings.mirror
    for label in (*mirror, *settings.gesture_sensitivity, *settings.kinds):
        if label not in dataset.labels:
            raise StreamrecError(f"no gesture is called {label!r}: {', '.join(dataset.labels)}")
    recipe = (recipe or Recipe())._replace(rate=dataset.rate, beta=settings.beta)
    both_sides = with_mirrored(dataset, mirror)
    selection = Selection.in_dataset(both_sides)
    with threadpool_limits(1):  # the matrices are small, and a daemon needs the other core
        fitted = selection.restored(fit(selection.dataset(both_sides), settings, recipe, progress))
    return Trained(
        layout=dataset.layout,
        rate=dataset.rate,
        labels=dataset.labels,
        durations=fitted.durations,
        settings=settings,
        vocabulary=vocabulary,
        advice=(*selection.advice(), *dataset.advice[:MOST], *fitted.advice),
        warnings=fitted.warnings,
        variant_infos=fitted.variant_infos,
        tracks=tracks_of(dataset),
        profile=profile_of(both_sides, selection.parts),
        discriminants=fitted.discriminants,
        parameters=fitted.parameters,
    )


def _of_level_one(examples: Sequence[Example], vocabulary: Vocabulary) -> list[Example]:
    """Labels may name L2 patterns, for `evaluate`. Those alone do not place the motions."""
    patterns = vocabulary.patterns.keys() - {
        motion for pattern in vocabulary.patterns.values() for motion in pattern.motions
    }
    kept = []
    for example in examples:
        motions = tuple(span for span in example.spans if span.label not in patterns)
        if example.label not in patterns and (motions or not example.spans):
            kept.append(replace(example, spans=motions))
    return kept
