"""Carrying out what an actions file says that gestures do. See docs/actions.md."""
