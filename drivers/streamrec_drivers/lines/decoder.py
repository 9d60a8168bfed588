"""Frames from lines of text.

There is no checksum, so a line counts only if its words and its count of numbers are those of the
lines before, and its quaternions have length 1. The first lines wait until they have shown what a
sample is. If quite other lines take their place, that is worked out again. A number that was
left out because it counted up becomes a channel once it stops doing so.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from streamrec.body.headings import keeps_rising
from streamrec.frames import Frame
from streamrec.limits import MAX_PARTS
from streamrec_drivers.columns import ColumnSettings, Reading, Row
from streamrec_drivers.decoder import Decoder, Splitter
from streamrec_drivers.joining import Gatherer
from streamrec_drivers.lines import labels, learning
from streamrec_drivers.lines.labels import MARK

MAX_LINE_BYTES = 16_384
MAX_WAITING = 1024  # lines
PATIENCE = 50  # lines without a frame, after which the output has evidently changed
WATCHED_ROWS = 20  # at a time, of which a counter's restart spoils only one
GARBLED = re.compile("[\0-\x08\x0b-\x1f\ufffd]")
DECIMAL_COMMAS = re.compile(r"(-?\d+,\d+[;\t] ?)+-?\d+,\d+;?")


class LineSettings(ColumnSettings, frozen=True, kw_only=True):
    prefix: str = ""  # only lines that begin so are read
    separator: str = ""  # beside white space; by default, a comma or a semicolon


class LineDecoder(Decoder):
    def __init__(self, settings: LineSettings) -> None:
        super().__init__(settings)
        self._settings, self._prefix = settings, settings.prefix.strip()
        self._splitter = Splitter(b"\n", MAX_LINE_BYTES)
        self._whole = False  # the port may have opened in the middle of the first line
        self._reading: Reading | None = None
        self._gatherer = Gatherer(())
        self._waiting: list[learning.Line] = []
        self._seen: Counter[str] = Counter()  # the templates of those
        self._aged = 0  # how many of them were there at the last tick
        self._idle = 0  # lines since the last frame
        self._title = ""  # as in "Accelerometer:", for the bare axes on the next lines
        self._titled: set[str] = set()
        self._guess: learning.LineFormat | None = None  # in use, if it has counters to watch
        self._watched: list[Row] = []
        self.header = ""  # the last line without numbers
        self.plan: learning.LineFormat | None = None

    def packets(self, data: bytes) -> Iterator[bytes]:
        for line in self._splitter.split(data.replace(b"\r", b"\n")):
            if not self._whole:
                text = line.decode(errors="replace").strip()
                self._whole, self.header = True, "" if labels.NUMBER.search(text) else text
            elif line:
                yield line

    def restart(self) -> None:
        self._splitter.clear()
        self._whole = False

    def tick(self, now: float) -> None:
        self._gatherer.tick(now)
        self._aged = len(self._waiting)

    def decode(self, packet: bytes) -> list[Frame]:
        if len(packet) > MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than {MAX_LINE_BYTES} bytes")
        line = packet.decode(errors="replace").strip().removeprefix("\ufeff")
        self._idle += 1
        template, numbers = self._split(line)
        if self._reading and template in self._gatherer.latest:
            rows = self._gatherer.add(template, numbers)
            if rows:
                self._forget()
            if self._guess:
                self._watch_counters(self._guess, rows)
            return [self._reading.frame(self.stream, row, True) for row in rows]
        if numbers and (frames := self._learn(template, numbers)):
            return frames
        if self._reading and numbers and learning.is_plain(template):
            raise ValueError(f"a line has {len(numbers)} numbers, unlike the others")
        holding = self.plan is not None and not self.plan.sure
        if self._idle > PATIENCE and not holding and self._seen[template] < learning.REPEATS:
            wanted = f"begins with {self._prefix!r}" if self._prefix else "repeats with new numbers"
            raise ValueError(
                f"no line {wanted}; one is {line[:60]!r}: check prefix=, separator= and baud="
            )
        return []

    def _split(self, line: str) -> learning.Line:
        if not line.startswith(self._prefix):
            return "", []
        line, separator = line[len(self._prefix) :].lstrip(":= \t,"), self._settings.separator
        usual = labels.QUATERNIONS.match(line)
        label, rest = ("quat", line[usual.end() :].lstrip(":= \t,")) if usual else ("", line)
        if separator:
            rest = rest.replace(separator, " ").replace(",", "." if separator in ";\t" else " ")
        elif not (self._reading or self._settings.headings()) and DECIMAL_COMMAS.fullmatch(rest):
            raise ValueError(f"if the commas in {line[:40]!r} are decimal, set separator=;")
        try:  # the quick way, for a line of nothing but numbers
            numbers = list(map(float, rest.replace(",", " ").replace(";", " ").split()))
            template = label + MARK * len(numbers)
        except ValueError:
            if GARBLED.search(line):
                raise ValueError(f"the line {line[:60]!r} is not text: check baud=") from None
            template, numbers = labels.split(line.replace(separator, " ") if separator else line)
            if not re.search(r"\w", words := template[len(usual[0]) if usual else 0 :]) and words:
                template = label + MARK * len(numbers)
        if len(numbers) > 4 * MAX_PARTS:
            raise ValueError(f"a line has more than {4 * MAX_PARTS} numbers")
        return self._with_title(line, template) if self._title or template[
            :1
        ] != MARK else template, numbers

    def _with_title(self, line: str, template: str) -> str:
        """The template, after the title of the lines before it if it has no name of its own."""
        nameless = MARK in template and (template[0] == MARK or labels.BARE_AXIS.match(template))
        if self._title and nameless and template not in self._titled:
            self._titled.add(template)
            titled = f"{self._title} {template}"
            self._title *= template[0] != MARK and len(self._titled) < MAX_PARTS
            return titled
        self._title, self._titled = "", set()
        if MARK not in template:
            self.header = line or self.header
            self._title = line[:-1] if line.endswith(":") else ""
        elif template.count(MARK) == 1 and (first := labels.FIRST_AXIS.fullmatch(template)):
            self._title = first[1].strip()
        return template

    def _learn(self, template: str, numbers: list[float]) -> list[Frame]:
        if len(self._waiting) >= MAX_WAITING:
            self._waiting, self._seen, self._aged = [], Counter(), 0
        self._waiting.append((template, numbers))
        self._seen[template] += 1
        count = self._seen[template]
        if self._reading:
            alike = all(map(learning.is_plain, (template, *self._gatherer.latest)))
            alike |= template.rstrip(MARK) == "quat" and labels.are_quaternions([numbers])
            if count < (learning.REPEATS if alike else PATIENCE):
                return []
        if count < max(self._seen.values()) and not template.startswith("quat"):
            return []  # the other lines of this sample are still to come
        plan = self.plan = learning.plan(self._waiting, self.header, self._settings)
        if plan is None or not plan.sure:
            return []
        # After a long wait for a counter, the earlier samples would all seem to be of this moment.
        waiting = self._waiting[self._aged if len(plan.rows) > learning.SHORT_REPEATS else 0 :]
        self._forget()
        if plan.take_turns:
            raise ValueError(
                "several sensors seem to take turns under one number each: print them on one "
                "line, or after labels such as imu1:; if it is a counter, skip it with columns="
            )
        self._reading = Reading(self._settings, plan.headings, plan.rows, plan.counting)
        self._guess = plan if plan.counting and not self._settings.headings() else None
        self._watched = []
        self._gatherer, frames = Gatherer(plan.templates), []
        for line in waiting:
            for row in self._gatherer.add(*line) if line[0] in self._gatherer.latest else ():
                try:
                    frames.append(self._reading.frame(self.stream, row, True))
                except ValueError as error:
                    self.reject(str(error))
        return frames

    def _watch_counters(self, plan: learning.LineFormat, rows: Sequence[Row]) -> None:
        self._watched += rows
        if len(self._watched) < WATCHED_ROWS:
            return
        watched, self._watched = np.array(self._watched), []
        counting = [at for at in plan.counting if keeps_rising(watched[:, at])]
        if counting != plan.counting:
            self._guess = self.plan = plan._replace(counting=counting)
            self._reading = Reading(self._settings, plan.headings, plan.rows, counting)

    def _forget(self) -> None:
        self._idle = 0
        if self._waiting:
            self._waiting, self._seen, self._aged = [], Counter(), 0


class DatagramDecoder(LineDecoder):
    """A datagram holds whole lines, and the last need not be ended."""

    def packets(self, data: bytes) -> Iterator[bytes]:
        return filter(None, data.rstrip(b"\0").splitlines())


def recognise(kind: type[LineDecoder], chunks: Sequence[bytes]) -> Mapping[str, str] | None:
    """With `columns` if they were told by a header or by counting, which may not happen again."""
    decoder = kind(LineSettings())
    for chunk in chunks:
        if re.search(rb"\{[^{}]*\{[^{}]*\{[^{}]*\{", chunk):  # a document, such as Rokoko's
            return None
        decoder.feed(chunk)
    plan = decoder.plan
    if plan is None:
        return None
    if not plan.counting and not labels.header(decoder.header, len(plan.headings)):
        return {}
    names = ["-" if at in plan.counting else name for at, name in enumerate(plan.headings)]
    return {"columns": ",".join(names)}
