# Whether the operator's gestures would be heard. Ten times a second: silence is a fault too.
uint8 NO_DAEMON=0
uint8 NO_SENSOR=1
uint8 UNUSABLE=2
uint8 LIVE=3

builtin_interfaces/Time stamp
string stream
uint8 state
string problem  # empty if all is well
uint32 interruptions  # rises when events were lost or came late, the frames had a gap, or the daemon restarted
string[] held  # poses
