"""The canonical names of body parts, and how other naming schemes map to them.

A name stands for a segment: its rotation, and the position of the joint at which it starts. So
`left_forearm` is at the elbow, and `left_shoulder` is the collar bone.

Some words mean different parts in different schemes, and only the other names of the same list
tell which: a "shoulder" beside an "elbow" is the upper arm's start, and "Spine2" may be anywhere
on the back. Prefer `canonical_names`, which sees the whole list, to `canonical`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from streamrec.frames import Layout

SIDES = ("left", "right")
CORE = (
    "hips",
    "chest",
    "head",
    *(
        f"{side}_{part}"
        for side in SIDES
        for part in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
    ),
)


def _spellings(**parts: str) -> dict[str, str]:
    return {word: part for part, words in parts.items() for word in words.split()}


# Words are in lower case, without separators or side. Where a list has two words for one part,
# the one that comes first here takes the canonical name.
_TRUNK = _spellings(
    hips="hips pelvis hip spinebase hipcenter hipcentre midhip sacrum root",
    spine="spine spine1 l5 lowerback spinelow spinenavel spinemid abdomen ab waist lumbar torso3",
    chest="chest thorax sternum spinechest spine2 t12 torso5 torso trunk spineshoulder "
    "shouldercenter shouldercentre",
    upper_chest="upperchest chestupper t8 spine3 torso7",
    neck="neck lowerneck necklower neck1",
    head="head hmd headset nose",
    head_top="headtop headtopend headend",
)
_LIMBS = _spellings(
    shoulder="collar clavicle scapula shoulder",
    upper_arm="upperarm uparm uarm armupper humerus shldr shldrbend arm",
    forearm="forearm lowerarm lowarm loarm larm farm armlower forearmbend radius elbow",
    hand="wrist hand carpus controller",
    palm="palm",
    thigh="thigh upperleg upleg legupper thighbend femur hip",
    shin="shin lowerleg lowleg loleg leglower calf shank tibia knee leg",
    foot="ankle foot",
    toes="toes toe toebase ball footindex",
)
_FINGERS = _spellings(
    thumb="thumb first finger1",
    index="index second finger2",
    middle="middle third finger3",
    ring="ring fourth finger4",
    little="little pinky fifth finger5",
)
_FINGER = re.compile(rf"(inhand|hand|f)?({'|'.join(_FINGERS)})(?:finger)?(.*)")
_KNUCKLES = {
    word: knuckle
    for knuckle, words in {
        "0": "0 metacarpal mc",
        "1": "1 a proximal pp mcp",
        "2": "2 b intermediate medial middle mp pip",
        "3": "3 c distal dp dip",
        "tip": "tip end 4",
    }.items()
    for word in words.split()
}
_THUMB_KNUCKLES = _KNUCKLES | {
    **dict.fromkeys(("metacarpal", "mc", "cmc"), "1"),
    **dict.fromkeys(("pp", "mcp", "a"), "2"),
    **dict.fromkeys(("ip", "b"), "3"),
}
_PRECEDENCE = {word: rank for rank, word in enumerate([*_TRUNK, *_LIMBS])}

# The segments of the back, from the lowest. Numbered ones share a place and go by their number.
_BACK = (
    "lowerback spinelow l5 l3 t12 t8 waist lumbar abdomen ab spinenavel spine spinemid upperback "
    "torso spinechest thorax sternum chest spineshoulder shouldercenter upperchest chestupper"
)
_BACK_PLACE = {word: place for place, word in enumerate(_BACK.split())}

# Acclaim skeletons (CMU, HDM05) give the position of a bone's far end, where the next one starts.
# Their hip bones never turn, so only a list of positions holds those.
_ACCLAIM_ENDS = {
    "lowerback": "spine",
    "upperback": "chest",
    "thorax": "neck",
    "lowerneck": "",
    "upperneck": "head",
    "head": "head_top",
    "hipjoint": "thigh",
    "femur": "shin",
    "tibia": "foot",
    "foot": "toes",
    "toes": "",
    "clavicle": "upper_arm",
    "humerus": "forearm",
    "radius": "",
    "wrist": "hand",
    "hand": "palm",
}

_RIG_PREFIX = re.compile(
    r"^(.*[:|/]|mixamorig\d*_?|bip\d+[ _]?|j_bip_(c_)?|cc_base_|def-|character\d+_)", re.IGNORECASE
)
_SIDE_WORD = re.compile(r"(?<![a-z])(?:left|right)|Left|Right|LEFT|RIGHT")
_SIDE_LETTER = re.compile(
    r"(?<![A-Za-z])(?:[lrLR](?![A-Za-z])|[lrLR](?=[A-Z]))|(?<=[a-z])[LR](?![A-Za-z])"
)
_OPPOSITE = {"left": "right", "right": "left", "l": "r", "r": "l"}


def canonical(name: str) -> str | None:
    """The usual meaning of one name, or None if it is not a known body part."""
    side, word = _parse(name)
    return _sided(side, _part(side, word)) or None


def canonical_names(names: Sequence[str], own: Mapping[str, str] = {}) -> tuple[str, ...]:
    """`names` in canonical form, with the user's `own` map taking precedence.

    Unknown names are kept, and no two results are alike (but for empty names, which stay empty).
    """
    return _canonical_names(tuple(names), tuple(own.items()))


def marker_names(names: Sequence[str], own: Mapping[str, str] = {}) -> tuple[str, ...]:
    """`canonical_names` for a capture system's labels, which may begin with their subject.

    Anna:LASI becomes LASI, so that a model of Anna fits Ben, unless both are in the list.
    """
    bare = [name if name in own else name.rpartition(":")[2] for name in names]
    return canonical_names(bare if all(bare) and len(set(bare)) == len(bare) else names, own)


def canonical_layout(layout: Layout, own: Mapping[str, str] = {}) -> Layout:
    """`layout` with canonical joints and sensors. Channels are renamed only by the user's map."""
    return replace(
        layout,
        joints=canonical_names(layout.joints, own),
        sensors=canonical_names(layout.sensors, own),
        channel_names=tuple(own.get(name, name) for name in layout.channel_names),
    )


def other_side(name: str) -> str | None:
    """The same part of the other side, spelt in the same way; None if the name has no side."""
    side, word = _parse(name)
    if not side and _part(side, word):
        return None
    found = _SIDE_WORD.search(name) or _SIDE_LETTER.search(name)
    if not found and side:  # run together, as in "lfemur"
        found = re.search(rf"^{side[0]}(?={word})|(?<={word})({side}|{side[0]})$", name, re.I)
    if not found:
        return None
    old = found[0]
    new = _OPPOSITE[old.lower()]
    new = new.upper() if old.isupper() else new.title() if old.istitle() else new
    return name[: found.start()] + new + name[found.end() :]


def partners(names: Sequence[str]) -> list[int]:
    """For each name, the index of the same part on the other side, or its own if there is none."""
    # An unknown word such as "lfingers" has a side only if its opposite is in the list too.
    others = [other_side(n) or _OPPOSITE.get(n[:1], n[:1]) + n[1:] for n in names]
    return [
        names.index(other) if other != name and other in names else index
        for index, (name, other) in enumerate(zip(names, others, strict=True))
    ]


@lru_cache(maxsize=256)
def _canonical_names(names: tuple[str, ...], own: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    parsed = [_parse(name) for name in _without_performer(names)]
    meanings = _meanings(parsed)
    chosen = dict(own)
    claims = [(-2, i, chosen[name]) for i, name in enumerate(names) if name in chosen]
    claims += [
        (-1 if names[i] == meaning else _PRECEDENCE.get(word, 0), i, meaning)
        for i, ((_, word), meaning) in enumerate(zip(parsed, meanings, strict=True))
        if meaning and names[i] not in chosen
    ]
    owners: dict[str, int] = {}
    for _, i, meaning in sorted(claims):
        owners.setdefault(meaning, i)
    renamed = {i: meaning for meaning, i in owners.items()}
    for i, name in enumerate(names):
        if i not in renamed:
            while name and name in owners:
                name += "_"
            owners[name], renamed[i] = i, name
    return tuple(renamed[i] for i in range(len(names)))


def _without_performer(names: tuple[str, ...]) -> Sequence[str]:
    """Drop a beginning that all names share, as in Motive's "Anna_Hip", if that helps."""
    if not any(map(canonical, names)):
        for name in names:
            performer, mark, part = name.rpartition("_")
            if canonical(part) == "hips" and all(n.startswith(performer + mark) for n in names):
                return [n.removeprefix(performer + mark) for n in names]
    return names


def _meanings(parsed: list[tuple[str, str]]) -> list[str]:
    """The canonical name that each (side, word) has among the others, or an empty string."""
    present = set(parsed)
    if {("left", "hipjoint"), ("left", "femur")} <= present:
        return [_sided(s, _ACCLAIM_ENDS.get(word, _part(s, word))) for s, word in parsed]
    special = _back(parsed)
    for side in (*SIDES, ""):
        words = {word for its_side, word in present if its_side == side}
        parts = {_part(side, word) for word in words}
        if "upper_arm" not in parts and words & {"elbow", "wrist", "collar", "clavicle"}:
            special[side, "shoulder"] = "upper_arm"
        if "wrist" in words:
            special[side, "hand"] = "palm"
        if "ankle" in words:
            special[side, "foot"] = "toes"
        if "thigh" not in parts and words & {"lowerleg", "shin", "knee"}:
            special[side, "leg"] = "thigh"
        if "thumbmetacarpal" in words and not words & {"thumbintermediate", "thumbmedial"}:
            special[side, "thumbproximal"] = "thumb_2"
    return [_sided(side, special.get((side, word), _part(side, word))) for side, word in parsed]


def _back(parsed: list[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Assign the names spine, chest and upper_chest to however many segments the back has."""
    places = {}
    for side, word in parsed:
        stem = word.rstrip("0123456789")
        if not side and word in _BACK_PLACE:
            places[word] = (_BACK_PLACE[word], 0)
        elif not side and stem in ("spine", "chest", "torso"):
            places[word] = (_BACK_PLACE[stem], int(word[len(stem) :][:3]))
    chain = sorted(places, key=places.__getitem__)
    if len(chain) < 2:
        return {}
    named = [word for word in ("chest", "thorax", "sternum") if word in chain]
    parts = dict.fromkeys(chain, "")
    if named and ("chest2" not in chain or "upperchest" in chain):
        chest = chain.index(named[0])
        parts["spine" if "spine" in chain else chain[0]] = "spine"
    else:
        chest = round(0.6 * (len(chain) - 1))
        parts[chain[chest // 2 if chest > 3 else 0]] = "spine"
    parts[chain[-1]] = "upper_chest"
    parts[chain[chest]] = "chest"
    return {("", word): part for word, part in parts.items()}


@lru_cache(maxsize=4096)
def _parse(name: str) -> tuple[str, str]:
    """A name's side, if any, and the rest of it as one word."""
    if name.startswith("__"):  # MakeHuman's links between bones, named after the next one
        return "", name
    bare = re.sub(r"(?<!\d)0+(?=\d)", "", _RIG_PREFIX.sub("", name).lower())
    word = re.sub(r"[\W_]", "", bare)
    if not _part("", word):
        for side in SIDES:
            for mark in (side, side[0]):
                for rest in (word.removeprefix(mark), word.removesuffix(mark)):
                    if rest != word and (_part(side, rest) or rest == "hipjoint"):
                        return side, rest
    return "", word


def _part(side: str, word: str) -> str:
    if not side and word in _TRUNK:
        return _TRUNK[word]
    if word in _LIMBS and (side or word != "ball"):  # without a side, it is one to play with
        return _LIMBS[word]
    if found := _FINGER.fullmatch(word):
        finger = _FINGERS[found[2]]
        knuckles = _THUMB_KNUCKLES if finger == "thumb" else _KNUCKLES
        if knuckle := knuckles.get("0" if found[1] == "inhand" else found[3]):
            return f"{finger}_{knuckle}"
    return ""


def _sided(side: str, part: str) -> str:
    return f"{side}_{part}" if side and part else part


@lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())
