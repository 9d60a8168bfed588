"""A simulated performer in an IGS-180 suit, for the demo, the benchmarks and the tests."""

from streamrec.simulation.performance import (
    RATE,
    Performance,
    demo_vocabulary,
    perform,
    training_examples,
)

__all__ = ["RATE", "Performance", "demo_vocabulary", "perform", "training_examples"]
