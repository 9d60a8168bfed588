"""OptiTrack NatNet: reading its messages, making frames of them, and talking to Motive."""
