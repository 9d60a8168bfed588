"""The papers' experiments, on any folder of labelled clips.

docs/reference/papers.md has the results.
"""
