# A recognised motion.
uint8 GESTURE=1
uint8 PATTERN=2
uint8 SENTENCE=3

builtin_interfaces/Time stamp  # when the bridge received it
uint8 level
string stream
string label
float64 start  # seconds, in the stream's own clock
float64 end
float32 confidence
string blocked  # empty for a command; "teaching" or "unarmed" for an event that must not be obeyed

# Of a gesture. A number that is not known is NaN.
bool held  # a Release will follow
uint32 repetition
float32[3] direction  # a unit vector: forward, left, up
float32 size  # metres
float32 speed  # metres a second
float32 range  # radians
string side  # "left" or "right", if the gesture is mirrored
string[] body_parts

Part[] parts  # of a pattern or a sentence
