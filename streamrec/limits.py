"""Sizes past which input is refused. Each is well above what real rigs produce."""

MAX_PARTS = 1024  # joints, sensors and channels of one frame, together
MAX_NAME_CHARS = 200  # of a stream, joint, label or word
MAX_STREAMS = 2000  # on one daemon
MAX_MESSAGE_BYTES = 65_535  # a frame or a control command
MAX_RECORDING_BYTES = 2 << 30  # decompressed
MAX_MODEL_BYTES = 1 << 30  # decompressed
MAX_GESTURES = 1000
MAX_GESTURE_S = 20.0
