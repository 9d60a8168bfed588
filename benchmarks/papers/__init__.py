"""The papers' experiments, on any folder of labelled clips. docs/papers.md has the results."""
