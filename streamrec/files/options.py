"""Options for reading files that do not state their rate, unit, axes or names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from streamrec.body.axes import Axes, metres
from streamrec.body.names import folded
from streamrec.body.skeleton import load_skeleton
from streamrec.camera.landmarks import Track
from streamrec.errors import StreamrecError
from streamrec.files.checks import problem
from streamrec.files.tables import find_header, head, no_header, read_rows
from streamrec.frames import Layout

# How tables are read. The second release took each as one take without labels, and converted less:
# that is "earlier". With "earlier-values", its signals are kept, but takes and labels are found.
Rules = Literal["current", "earlier-values", "earlier"]
ROLES = ("label", "take", "time", "-")  # what `names` may call a column. The last leaves it out


@dataclass(frozen=True)
class ReadOptions:
    """Each setting, where given, overrides what a file states or implies."""

    rate: float | None = None  # frames a second, for files without a time for each frame
    up: str | None = None  # the up axis, or three letters as in `Axes`
    unit: str | None = None  # of positions: a name such as "cm", or a length in metres
    names: Mapping[str, str] = field(default_factory=dict)  # from the file's names to ours
    skeleton: str | None = None  # vouches that rotations are the identity in a T-pose facing +X
    assumed: bool = False  # they were given for other files, so what this one states comes first
    # The parts to find in videos. "auto" is as the other videos were tracked, or else the body.
    track: Track | Literal["auto"] | None = None
    rules: Rules | None = None  # by default the current ones, or those that were noted for the file
    named: bool = False  # a table's file name is its label
    guesses: Mapping[str, str] = field(default_factory=dict)  # as settled for other tables

    def __post_init__(self) -> None:
        if self.rules not in (None, *get_args(Rules)):
            raise StreamrecError(f"--rules is current or earlier, not {self.rules!r}")
        if self.rate is not None and not 1 <= self.rate <= 100_000:
            raise StreamrecError(f"--rate is in frames a second, from 1 to 100000, not {self.rate}")
        if self.track not in (None, "auto", "body", "hands", "both"):
            raise StreamrecError(f"--track is body, hands or both, not {self.track!r}")
        self.axes()
        if self.skeleton:
            load_skeleton(self.skeleton)

    @property
    def converts(self) -> bool:
        """Whether a table's inertial units, angles and landmarks follow the current rules."""
        return self.rules in (None, "current")

    @property
    def divides(self) -> bool:
        """Whether a table's takes and labels are looked for."""
        return self.rules != "earlier"

    def noted(self) -> dict[str, object]:
        """Return the options that are set, and the rules, as a model or a history keeps them."""
        given = {name: value for name, value in vars(self).items() if value and name != "track"}
        return given | {"rules": self.rules or "current"}

    def name_for(self, name: str) -> str:
        """Return what the user calls a column or a label, in any letter case, or else ""."""
        loose = (new for old, new in self.names.items() if old.casefold() == name.casefold())
        return self.names.get(name) or next(loose, "")

    def axes(self, up: str = "z", unit: str = "m") -> Axes:
        """Return the conversion for a file's up axis and unit, or for the user's where given."""
        return Axes.with_up(self.up or up, metres(self.unit or unit))

    def yielding_to(self, unit: object = None, up: object = None) -> "ReadOptions":
        """Return these options without an `assumed` unit or up axis that the file states."""
        if not self.assumed:
            return self
        return replace(self, unit=None if unit else self.unit, up=None if up else self.up)

    def frame_rate(self, path: Path, stated: float | None, lack: str) -> float:
        """Return the user's rate or the `stated` one, or raise with `lack` as the cause."""
        rate = (stated or self.rate) if self.assumed else (self.rate or stated)
        if rate is None or not 0 < rate <= 100_000:
            raise problem(path, f"{lack}; give the frames a second with --rate, as in --rate 100")
        return rate

    def renamed(self, layout: Layout) -> Layout:
        """`layout` with the user's own names, and no other change.

        An entry that fits no name exactly applies in any letter case, as headings have either.
        """
        present = set(layout.names)
        loose = {old.casefold(): new for old, new in self.names.items() if old not in present}
        joints, sensors, channels = (
            tuple(self.names.get(name) or loose.get(name.casefold(), name) for name in names)
            for names in layout.names_by_kind
        )
        return replace(layout, joints=joints, sensors=sensors, channel_names=channels)


def parse_names(entries: Iterable[str]) -> dict[str, str]:
    """A name map from entries like "imu1=head,imu2=chest", or CSV files with columns from, to."""
    names: dict[str, str] = {}
    for entry in entries:
        names |= _typed_names(entry) if "=" in entry else _read_names(Path(entry))
    return names


def _typed_names(entry: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in filter(str.strip, entry.split(",")):
        old, _, new = (word.strip() for word in pair.partition("="))
        if not old or not new:
            raise StreamrecError(f"--names takes OLD=NEW pairs, not {pair!r}")
        if names.setdefault(old, new) != new:
            raise StreamrecError(f"--names makes {old!r} both {names[old]!r} and {new!r}")
    return names


def _read_names(path: Path) -> dict[str, str]:
    header = find_header(head(path), lambda cells: {"from", "to"} <= set(map(folded, cells)))
    if not header:
        raise no_header(path, "the columns from and to")
    words = [folded(cell) for cell in header.cells]
    names: dict[str, str] = {}
    for line, (old, new) in read_rows(path, header, [words.index("from"), words.index("to")]).rows:
        if names.setdefault(old, new) != new:
            raise problem(path, f"{old!r} is already {names[old]!r}, so it cannot be {new!r}", line)
    return names
