"""Files as other programs export them, written with none of streamrec's conversions."""

import io
import warnings

import c3d
import numpy as np
from scipy.spatial.transform import Rotation

# Name, parent, and the offset from it in a T-pose: metres forward, left and up.
_TRUNK = [
    ("Hips", None, (0, 0, 0.95)),
    ("Spine", "Hips", (0, 0, 0.1)),
    ("Spine1", "Spine", (0, 0, 0.2)),
    ("Neck", "Spine1", (0, 0, 0.25)),
    ("Head", "Neck", (0, 0, 0.1)),
]
_SIDE = [
    ("*Shoulder", "Spine1", (0, 0.03, 0.18)),
    ("*Arm", "*Shoulder", (0, 0.15, 0)),
    ("*ForeArm", "*Arm", (0, 0.28, 0)),
    ("*Hand", "*ForeArm", (0, 0.26, 0)),
    ("*UpLeg", "Hips", (0, 0.09, -0.04)),
    ("*Leg", "*UpLeg", (0, 0, -0.42)),
    ("*Foot", "*Leg", (0, 0, -0.42)),
    ("*ToeBase", "*Foot", (0.14, 0, -0.06)),
]
BONES = {name: (parent, np.array(offset)) for name, parent, offset in _TRUNK} | {
    name.replace("*", side): (parent.replace("*", side), np.multiply(offset, (1, sign, 1)))
    for side, sign in (("Left", 1), ("Right", -1))
    for name, parent, offset in _SIDE
}
Y_UP = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])  # from forward, left, up


def body_motion(frames=40, lean=0.0):
    """Each bone's global rotations and positions, for someone who bends elbows and knees."""
    rng, swing = np.random.default_rng(0), np.sin(np.linspace(0, np.pi, frames))[:, None]
    bends = {
        "LeftArm": (-1.1, 0, 0),
        "RightArm": (0.6, 0, 0.4),
        "LeftForeArm": (0, 0, -1.3),
        "RightForeArm": (0, 0, 1.0),
        "LeftLeg": (0, 0.8, 0),
    }
    turns, places = {}, {}
    for name, (parent, offset) in BONES.items():
        local = Rotation.from_rotvec(swing * (rng.normal(0, 0.1, 3) + bends.get(name, 0)))
        if parent:
            turns[name] = turns[parent] * local
            places[name] = places[parent] + turns[parent].apply(offset)
        else:
            turns[name] = Rotation.from_euler("ZY", [0.7, lean]) * local
            places[name] = np.tile((2, -3, 0.2 if lean else offset[2]), (frames, 1))
    return turns, places


def bvh_text(turns, places, own_axes, world=Y_UP, scale=100.0, order="ZXY"):
    """A BVH in which each bone's axes are turned by `own_axes[name]` in the T-pose."""
    lines, columns = ["HIERARCHY"], []

    def write(name):
        parent, offset = BONES[name]
        above = turns[parent] * own_axes[parent] if parent else world.inv()
        offset = (own_axes[parent].inv() if parent else world).apply(offset) * scale
        channels = [f"{axis}rotation" for axis in order]
        if not parent:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            columns.append(world.apply(places[name]) * scale)
        with warnings.catch_warnings(action="ignore"):  # gimbal lock still gives the rotation
            columns.append((above.inv() * turns[name] * own_axes[name]).as_euler(order, True))
        lines.extend([f"{'JOINT' if parent else 'ROOT'} {name}", "{"])
        lines.append("OFFSET {:.6f} {:.6f} {:.6f}".format(*offset))
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child in BONES if BONES[child][0] == name]
        for child in children:
            write(child)
        lines.extend(["}"] if children else ["End Site", "{", "OFFSET 0 1 0", "}", "}"])

    write("Hips")
    rows = [" ".join(f"{value:.5f}" for value in row) for row in np.hstack(columns)]
    return "\n".join([*lines, "MOTION", f"Frames: {len(rows)}", "Frame Time: 0.02", *rows, ""])


def dot_text(ticks, quaternions, tag="DOT", status="Synced"):
    lines = ["sep=,", f"DeviceTag:,{tag}", f"SyncStatus:,{status}", "OutputRate:,60Hz", ""]
    lines.append("PacketCounter,SampleTimeFine,Quat_W,Quat_X,Quat_Y,Quat_Z,Status")
    for count, (tick, q) in enumerate(zip(ticks, quaternions, strict=True)):
        lines.append(f"{count},{tick % 2**32},{','.join(f'{v:.6f}' for v in q)},0")
    return "\n".join(lines)


def c3d_bytes(labels, points, unit="mm  ", up="+Y"):
    """`points` is (N, markers, 3), with NaN where a marker is lost."""
    writer = c3d.Writer(point_rate=100.0, point_units=unit)
    writer.set_point_labels(labels)
    writer.set_screen_axis("+X", up)
    frames = np.zeros((*points.shape[:2], 5), np.float32)
    frames[..., :3], frames[..., 3] = np.nan_to_num(points), -1.0 * np.isnan(points[..., 0])
    for frame in frames:
        writer.add_frames([(frame, np.zeros((0, 0)))])
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        writer.write(file)
    return file.getvalue()
