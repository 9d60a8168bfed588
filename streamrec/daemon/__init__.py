"""`streamrec serve`. Start at `loop.py`."""
