"""Real-time motion recognition for inertial suits and trackers."""
