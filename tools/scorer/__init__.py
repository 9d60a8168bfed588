"""Fitting the learnt scorer. docs/reference/scorer.md has the method."""
