"""Recording a live stream, and teaching gestures from one, without a daemon."""
