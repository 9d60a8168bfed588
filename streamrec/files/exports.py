"""The one reader for the text exports of capture systems, given their `descriptions`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.body.names import marker_names
from streamrec.files.checks import check_parts, problem
from streamrec.files.clocks import in_seconds
from streamrec.files.descriptions import describe
from streamrec.files.numbers import read_numbers
from streamrec.files.options import ReadOptions
from streamrec.files.placement import lose_origin, placed
from streamrec.frames import Layout
from streamrec.recording import Recording


def read_export(path: Path, lines: list[str], options: ReadOptions) -> Recording:
    export = describe(path, lines)
    check_parts(path, len(export.parts))
    if not export.parts:
        raise problem(path, "has no labelled markers, segments or sensors")
    names = marker_names([part.name for part in export.parts], options.names)
    parts = [part._replace(name=name) for part, name in zip(export.parts, names, strict=True)]
    joints, sensors = [p for p in parts if p.position], [p for p in parts if p.rotation]
    clock = export.frame if export.time is None else export.time
    labelled = [(at, p.name) for p in joints for at in p.position]
    labelled += [(at, p.name) for p in sensors for at in p.rotation]
    is_counted = None not in (export.time, export.frame, export.rate) and options.divides
    labelled += [(export.frame or 0, "frame")] * is_counted
    labelled += [] if clock is None else [(clock, "time")]
    columns, headings = [at for at, _ in labelled], dict(labelled)
    width = max(len(export.header.cells), max(columns) + 1)
    header = replace(export.header, cells=[headings.get(at, "") for at in range(width)])
    numbers, rows = read_numbers(path, header, columns)

    if export.time is not None:
        t = numbers[:, -1] * export.seconds
        t = np.round(t - t[:1], 9) if export.seconds != 1 else t
        if is_counted and export.rate:  # the time may have been cut to milliseconds
            exact = numbers[:, -2] / export.rate
            t = exact if (np.abs(exact - t) < 0.0011).all() else t
    else:
        frames = np.arange(len(numbers)) if clock is None else numbers[:, -1] - numbers[:1, -1]
        t = frames / options.frame_rate(path, export.rate, "gives no frame rate")
    layout = Layout(tuple(p.name for p in joints), tuple(p.name for p in sensors))
    recording = Recording(t, np.empty((len(t), layout.width), np.float32), layout)
    start = 3 * len(joints)
    recording.values[:, :start] = numbers[:, :start]
    for sensor, part in enumerate(sensors):
        recording.rotations[:, sensor] = part.turn(numbers[:, start : start + len(part.rotation)])
        start += len(part.rotation)
    recording.rotations[~recording.rotations.any(axis=-1)] = np.nan
    lose_origin(recording)
    recording = in_seconds(path, recording, options.rate, 1.0, rows)
    return placed(path, recording, options, export.unit, export.up)
