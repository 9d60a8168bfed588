"""Bundled data: skeletons, vocabularies and the demo model."""

from pathlib import Path


def demo_model_path() -> Path:
    """A model of the simulated performer's motions. `python -m streamrec_models` rebuilds it."""
    return Path(__file__).with_name("demo.npz")
