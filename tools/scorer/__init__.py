"""Fitting the learnt scorer. docs/scorer.md has the method."""
