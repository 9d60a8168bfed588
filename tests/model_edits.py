"""Model files as another release, or a careless hand, would leave them."""

import json

import numpy as np


def edit(path, name, change):
    """Change an array, or with a dict the fields of a JSON member; None removes it."""
    with np.load(path) as file:
        arrays = dict(file)
    old = arrays.pop(name)
    if isinstance(change, dict):
        arrays[name] = np.frombuffer(json.dumps(json.loads(bytes(old)) | change).encode(), np.uint8)
    elif change:
        arrays[name] = change(old)
    np.savez(path, **arrays)
