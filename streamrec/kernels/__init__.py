"""Compiled loops over arrays and numbers. Live, offline and training paths all call these."""
