"""Patterns of motions (L2) and sentences of words (L3). Plain Python, with no I/O or clock."""
