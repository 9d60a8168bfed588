"""Bundled data: skeletons, vocabularies and the demo model."""
