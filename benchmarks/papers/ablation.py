"""streamrec's command line with one part of the recogniser switched off, to score what it adds.

    python -m benchmarks.papers.ablation PART train DATA -o MODEL

Any other command works too, and needs no PART to have been the same: a model keeps its recipe.
"""

import sys
from functools import partial
from typing import Any

from msgspec.structs import replace

import streamrec.training
from streamrec.cli import main
from streamrec.kernels.recipe import Recipe
from streamrec.settings import Settings

WITHOUT = {
    "primitives": Recipe(symbol_weight=0),
    "discriminants": Recipe(discriminant_gain=0),
    "window": Recipe(),  # every gesture is taken for a movement
}


def ablated(part: str, examples: Any, settings: Settings, *others: Any, learn: Any) -> Any:
    if part == "window":
        labels = {span.label for e in examples for span in e.spans} | {e.label for e in examples}
        kinds = {label: "movement" for label in labels if label and label[0] != "_"}
        settings = replace(settings, kinds=kinds)
    return learn(examples, settings, *others, recipe=WITHOUT[part])


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in WITHOUT:
        sys.exit(f"{__doc__}\nPART is one of: {', '.join(WITHOUT)}")
    vars(streamrec.training)["learn"] = partial(
        ablated, sys.argv.pop(1), learn=streamrec.training.learn
    )
    main()
