"""The latency benchmark. It talks to the daemon as any client would, and only over loopback."""
