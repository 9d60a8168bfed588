# Sends the headset's and the controllers' poses to streamrec, and emits its events as signals.
# It is tested in Godot 3.2, headless. It is written to run in Godot 4 too, but NOT RUN THERE.
#
#     streamrec teach wave --source udp://127.0.0.1:9000
#     streamrec serve streamrec-data/model.npz --source udp://127.0.0.1:9000 --osc 127.0.0.1:9001
#
#     var gestures = preload("res://streamrec.gd").new()
#     gestures.parts = {"head": $Camera, "left_hand": $LeftHand, "right_hand": $RightHand}
#     add_child(gestures)
#
# To mark a stroke, set `stroke` to true for as long as the trigger is held; stroke_ended answers.
# A blocked event, made while teaching or without the wake gesture, emits nothing.
# Nothing here waits for the network.
extends Node

# label, confidence, seconds, held, direction (Vector3), size, speed, side, repetition, range, body_parts
signal gesture(details)
signal pattern(label, confidence)
signal sentence(label, confidence, words)  # each word has a role and a label
signal released(label)
signal progress(label, fraction, confidence)  # the label is "" at the end
signal stroke_ended(label, confidence)  # the label is "" for none
signal health(live, problem)
signal heartbeat(healthy)
signal connected
signal connection_lost

var parts = {}  # 3D nodes by name; one that is hidden or freed is not tracked. If empty, none is sent
var stream = "player"
var daemon = "127.0.0.1"  # its IPv4 address
var frame_port = 9000
var event_port = 9001
var max_age_seconds = 1.0  # events that may have waited longer, as in a pause, are dropped
var silence_seconds = 3.0  # without a heartbeat for this long, the connection is lost
var stroke = false
var held = {}  # the poses that are held now, as keys

var _four = Engine.get_version_info().major >= 4
var _udp = PacketPeerUDP.new()
var _seq = 0
var _run = ""
var _problem = null
var _blocked = []  # the address and label of the event that is to be skipped
var _last_empty = 0.0
var _last_beat = 0.0


func _enter_tree():
	var local = "127.0.0.1" if daemon.begins_with("127.") else "0.0.0.0"
	if _udp.call("bind" if _four else "listen", event_port, local) != OK:
		push_error("streamrec: port %d is in use" % event_port)
	_udp.set_dest_address(daemon, frame_port)
	_last_empty = _now()


func _exit_tree():
	_udp.close()
	_lose()


func _process(_delta):
	if parts.size() > 0:
		_send()
	var fresh = _now() - _last_empty <= max_age_seconds
	while _udp.get_available_packet_count() > 0:
		var packet = _udp.get_packet()
		if _udp.get_packet_ip() == daemon:
			_dispatch(_read(packet), fresh)
	_last_empty = _now()
	if _now() - _last_beat > silence_seconds:
		_lose()


func _now():
	var clock = Engine.get_singleton("Time" if _four else "OS")
	return clock.call("get_ticks_usec") / 1000000.0


# One msgpack map. Godot has Y up and -Z forward; streamrec has Z up and X forward.
func _send():
	var positions = StreamPeerBuffer.new()
	var rotations = StreamPeerBuffer.new()
	for part in parts.values():
		var numbers = [NAN, NAN, NAN, NAN, NAN, NAN, NAN]
		if is_instance_valid(part) and part.is_inside_tree() and part.is_visible_in_tree():
			var at = part.global_transform.origin
			var turn = part.global_transform.basis.orthonormalized()
			var q = turn.get_rotation_quaternion() if _four else turn.get_rotation_quat()
			numbers = [-at.z, -at.x, at.y, q.w, -q.z, -q.x, q.y]
		for n in range(7):
			var buffer = positions if n < 3 else rotations
			buffer.put_float(numbers[n])
	var out = StreamPeerBuffer.new()
	out.big_endian = true
	out.put_u8(0x88)  # a map of eight
	_put_text(out, "stream")
	_put_text(out, stream)
	_put_key(out, "seq", 0xce).put_u32(_seq)
	_put_key(out, "t", 0xcb).put_double(_now())
	_put_key(out, "stroke", 0xc3 if stroke else 0xc2)
	for key in ["joints", "sensors"]:
		_put_key(out, key, 0xdc).put_u16(parts.size())
		for label in parts:
			_put_text(out, label)
	for field in [["positions", positions], ["rotations", rotations]]:
		_put_key(out, field[0], 0xc5).put_u16(field[1].get_size())
		out.put_data(field[1].data_array)
	_udp.put_packet(out.data_array)
	_seq += 1


func _put_text(out, text):
	out.put_u8(0xdb)
	out.put_utf8_string(text)  # after its length


func _put_key(out, key, type):
	_put_text(out, key)
	out.put_u8(type)
	return out


# An OSC message's address and its arguments.
func _read(packet):
	var reader = StreamPeerBuffer.new()
	reader.big_endian = true
	reader.data_array = packet
	var fields = [_text(reader)]
	var tags = _text(reader)
	for n in range(1, tags.length()):
		if tags[n] == "s":
			fields.append(_text(reader))
		elif reader.get_available_bytes() >= 4:
			fields.append(reader.get_float() if tags[n] == "f" else reader.get_32())
	return fields


# A string ends at a zero byte, and is padded to a multiple of four.
func _text(reader):
	var bytes = StreamPeerBuffer.new()
	while reader.get_available_bytes() >= 4:
		var four = reader.get_data(4)[1]
		for byte in four:
			if byte != 0:
				bytes.put_u8(byte)
		if four[3] == 0:
			break
	return bytes.data_array.get_string_from_utf8()


func _dispatch(m, fresh):
	if m.size() >= 2 and m[0] == "/streamrec/held" and str(m[1]) == stream:
		for label in held.keys():
			if m.find(label, 2) < 0:  # its release was lost
				_release(label)
	if m.size() < 3:
		return
	if m[0] == "/streamrec/heartbeat":
		_beat(m[1], m[2] != 0)
	if str(m[1]) != stream:
		return
	match m:
		["/streamrec/release", _, var label, ..]:
			_release(label)
		["/streamrec/health", _, var live, var problem, ..]:
			_report(live != 0, problem)
		["/streamrec/stroke", _, var label, var confidence, ..]:  # if late, it is answered with none
			emit_signal("stroke_ended", label if fresh else "", confidence if fresh else 0.0)
		["/streamrec/progress", _, var label, var fraction, var confidence, ..]:
			if fresh or label == "":
				emit_signal("progress", label, fraction, confidence)
	if _is_blocked(m) or not fresh or m.size() < 4:
		return
	if m[0] == "/streamrec/l2":
		emit_signal("pattern", m[2], m[3])
	elif m[0] == "/streamrec/sentence":
		var words = []
		for n in range(4, m.size() - 1, 2):
			words.append({"role": m[n], "label": m[n + 1]})
		emit_signal("sentence", m[2], m[3], words)
	elif m[0] == "/streamrec/motion" and m.size() >= 15:
		if m[5] != 0:
			held[m[2]] = true
		emit_signal("gesture", {
			"label": m[2], "confidence": m[3], "seconds": m[4], "held": m[5] != 0,
			"direction": Vector3(-m[7], m[8], -m[6]), "size": m[9], "speed": m[10],
			"side": m[11], "repetition": m[12], "range": m[13],
			"body_parts": Array(m[14].split(",", false)),
		})


# A "blocked" message comes just before its event, which ends with "motion", "l2" or "sentence".
func _is_blocked(m):
	var marked = _blocked == [m[0], m[2]]
	if m[0] == "/streamrec/blocked" and m.size() >= 4 and m[3] in [1, 2, 3]:
		_blocked = ["/streamrec/" + ["motion", "l2", "sentence"][m[3] - 1], m[2]]
	elif not m[0] in ["/streamrec/l1", "/streamrec/l3"]:
		_blocked = []
	return marked


func _beat(run, healthy):
	_last_beat = _now()
	if run != _run:
		_lose()  # if the daemon has restarted
		_run = run
		emit_signal("connected")
	emit_signal("heartbeat", healthy)


func _report(live, problem):
	if problem != _problem:
		_problem = problem
		emit_signal("health", live, problem)


func _release(label):
	held.erase(label)
	emit_signal("released", label)


# No release can come now, so every pose is released here.
func _lose():
	if _run != "":
		_run = ""
		for label in held.keys():
			_release(label)
		_report(false, "no daemon")
		emit_signal("connection_lost")
