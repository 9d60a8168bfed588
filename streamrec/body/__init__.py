"""One body, whatever the source: part names, axes, skeletons and rotations."""
