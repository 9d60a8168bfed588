"""Lines of text from Arduino-style boards.

There is no checksum, so a line must have the usual count of numbers and quaternions of length 1.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from streamrec.frames import Frame, Layout
from streamrec.limits import MAX_PARTS
from streamrec_drivers.decoder import Decoder, Splitter
from streamrec_drivers.driver import SerialDriver
from streamrec_drivers.parts import Listed, PartSettings

MAX_LINE_BYTES = 16_384
LENGTH_TOLERANCE = 0.05  # two decimals, Arduino's default, are off by up to 0.01
PATIENCE = 50  # lines of other text, after which the prefix is evidently wrong
USUAL_PREFIX = re.compile(r"quat(ernion)?s?", re.IGNORECASE)
LABEL = re.compile(r"\b[A-Za-z_]\w* ?[:=]")  # before a number, as the Serial Plotter likes


class LineSettings(PartSettings, frozen=True, kw_only=True):
    prefix: str = ""  # by default: none, "quat" or "Quaternion:"
    separator: str = ""  # beside white space; by default, a comma or a semicolon


class LineDecoder(Decoder):
    """The numbers are quaternions, unless the settings name joints, sensors or channels."""

    def __init__(self, settings: LineSettings) -> None:
        super().__init__(settings)
        self._prefix = settings.prefix.strip()
        self._separators = [settings.separator] if settings.separator else [",", ";"]
        self._listed = Listed(settings, _sensors)
        self._splitter = Splitter(b"\n", MAX_LINE_BYTES)
        self._others = self._count = self._candidate = 0
        self._whole = False  # the port may have opened in the middle of the first line

    def packets(self, data: bytes) -> Iterator[bytes]:
        for line in self._splitter.split(data.replace(b"\r", b"\n")):
            if self._whole and line:
                yield line
            self._whole = True

    def restart(self) -> None:
        self._splitter.clear()
        self._whole = False

    def decode(self, packet: bytes) -> list[Frame]:
        if len(packet) > MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than {MAX_LINE_BYTES} bytes")
        line = packet.decode(errors="replace").strip()
        rest = self._after_prefix(line)
        self._others = self._others + 1 if rest is None else 0
        if self._others > PATIENCE:
            raise ValueError(
                f"no line has the expected beginning; one is {line[:60]!r}: set prefix="
            )
        if rest is None:
            return []
        if ":" in rest or "=" in rest:
            rest = LABEL.sub("", rest)
        for separator in self._separators:
            rest = rest.replace(separator, " ")
        try:
            numbers = list(map(float, rest.replace("ovf", "nan").split()))  # Arduino's overflow
        except ValueError:
            raise ValueError(f"the line {line[:60]!r} is not all numbers") from None
        parts = self._listed.parts(len(numbers))
        self._check(numbers, parts.layout)
        return [parts.frame(self.stream, None, None, numbers)]

    def _after_prefix(self, line: str) -> str | None:
        """None for other output, such as a banner or a line of calibration status."""
        if self._prefix:
            end = len(self._prefix) if line.startswith(self._prefix) else None
        elif found := USUAL_PREFIX.match(line):
            end = found.end()
        else:
            end = 0 if re.match(r"[-+.\d]|nan|inf|ovf|[qQ]?[wxyzWXYZ]\s*[:=]", line) else None
        return None if end is None else line[end:].lstrip(":= \t,")

    def _check(self, numbers: list[float], layout: Layout) -> None:
        first = 3 * len(layout.joints)
        for at in range(first, first + 4 * len(layout.sensors), 4):
            length = math.hypot(*numbers[at : at + 4])
            if 0 < length < math.inf and abs(length - 1) > LENGTH_TOLERANCE:
                raise ValueError(f"{numbers[at : at + 4]} is not a unit quaternion")
        count, before, self._candidate = len(numbers), self._candidate, len(numbers)
        if self._count not in (0, count) and count != before:
            raise ValueError(f"a line has {count} numbers, and the others have {self._count}")
        self._count = count


def _sensors(count: int) -> Layout:
    return Layout(sensors=tuple(f"imu{n + 1}" for n in range(count // 4)))


def recognise(chunks: Sequence[bytes]) -> Mapping[str, str] | None:
    """Settings for the commonest kind of line: quaternions if there are any, else channels."""
    data = b"".join(chunks)
    if sum(byte > 127 for byte in data) > len(data) / 4:
        return None
    kinds: Counter[tuple[str, int]] = Counter()
    for line in data.decode(errors="replace").splitlines()[1:-1]:
        found = re.fullmatch(r"([A-Za-z#$][A-Za-z_ ]{0,30}:?)?([-+.,;\d\s]*\d[,;\s]*)", line)
        if found and len(line) <= MAX_LINE_BYTES:
            kinds[(found[1] or "").strip(), len(re.findall(r"[^,;\s]+", found[2]))] += 1
    prefixes = [prefix for (prefix, _), _ in kinds.most_common(8)]
    for prefix in ("", *prefixes):
        decoder = LineDecoder(LineSettings(prefix=prefix))
        if len(decoder.feed(data)) > decoder.bad:
            return {"prefix": prefix} if prefix else {}
    if not kinds:
        return None
    prefix, count = kinds.most_common(1)[0][0]
    channels = {"channel_names": ",".join(f"c{n + 1}" for n in range(min(count, MAX_PARTS)))}
    return {"prefix": prefix} | channels if prefix else channels


DRIVER = SerialDriver(
    summary="lines of text", settings=LineSettings, decodes=LineDecoder, recognise=recognise
)
