import re
import unicodedata
from pathlib import Path

import pytest

from composing import compose, labels, paced
from streamrec.errors import StreamrecError
from streamrec.language.vocabulary import Vocabulary, VocabularyError, bundled

CLEAN = """[patterns]
"grüß dich" = ["hé", "挥手"]
[roles]
S = ["grüß dich"]
VI = ["hé"]
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace('"grüß dich" =', "\tgrüß dich  ="),
        CLEAN.replace("[patterns]", "[ Patterns ]").replace("VI", "vi"),
        CLEAN.replace('"hé"', '" hé "'),
        CLEAN.replace('["hé", "挥手"]', '{ Motions = ["hé", "挥手"] }'),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_files_as_people_save_them(tmp_path, saved, form):
    path = tmp_path / "words.toml"
    path.write_bytes(saved.encode())
    script = unicodedata.normalize(form, "hé 挥手 hé")
    vocabulary = Vocabulary.parse(Vocabulary.load(path).text)
    vocabulary.check(script.split())
    assert labels(compose(vocabulary, paced(script)), 3) == ["grüß dich hé"]


def test_unreadable_files(tmp_path):
    path = tmp_path / "words.toml"
    with pytest.raises(StreamrecError, match=r"cannot read .*words\.toml"):
        Vocabulary.load(path)
    path.touch()
    with pytest.raises(StreamrecError, match="nothing in"):
        Vocabulary.load(path)
    path.write_text(CLEAN, "utf-16")
    with pytest.raises(StreamrecError, match="save it again as UTF-8"):
        Vocabulary.load(path)


def test_an_empty_vocabulary_composes_nothing():
    assert compose("", paced("a b")) == []


def test_table_ii_is_the_default_grammar():
    forms = {" ".join(form) for form in Vocabulary.parse(bundled("demo")).grammar.forms}
    assert forms == {
        *("S", "VI", "VT", "O", "A", "S VI", "S VI A", "S A VI"),
        *("S VT O", "S VT O A", "S A VT O"),
    }


def test_no_sentence_waits_for_a_role_that_has_no_words():
    motions = paced("a b")
    assert compose('[roles]\nS = ["a"]\nVI = ["b"]', motions)[0].t == motions[-1].t


RULES = '[roles]\nA = ["a"]\nB = ["b"]\n[grammar]\nrules = '
MISTAKES = [
    ('[pattern]\np = ["a"]', "unknown key 'pattern' in the file; did you mean 'patterns'"),
    ('wave = ["a"]', "unknown key 'wave' in the file; choose from 'patterns'"),
    ("[patterns]\np = [a, b]", "line 2"),
    ("[patterns]\np = [“a”]", "straight quotes"),
    ('[patterns]\np = ["a"]\np = ["b"]', "defined once"),
    ('[patterns]\np = ["a"]\n[Patterns]\nq = ["b"]', "given twice"),
    ('[patterns]\np = "a b"', "motions of pattern 'p' must be a list"),
    ("[patterns]\np = []", "must be a list"),
    ('[patterns]\np = [""]', "is not a name"),
    ('[patterns]\n"p\\u001b" = ["a"]', "printable"),
    ('[patterns]\np = ["a", "b"]\nq = ["a", "b"]', "'p' and 'q' have the same motions"),
    ('[patterns.p]\nmotions = ["a"]\ntolerence = 0', "did you mean 'tolerance'"),
    ('[patterns.p]\nmotions = ["a", "b"]\ntolerance = 1', "from 0 to 0"),
    ('[patterns.p]\nmotions = ["a", "b", "a"]\ntolerance = true', "whole number"),
    ('[patterns.p]\nmotions = ["a"]\ngap = nan', "number of seconds"),
    ('[patterns.p]\nmotions = ["a"]\nwithin = "2 s"', "number of seconds"),
    ('[patterns.p]\nmotions = ["a"]\nwithin = 0', "never"),
    ('[patterns]\np = ["a", "Wave"]', "unknown motion 'Wave'; did you mean 'wave'"),
    ('[patterns]\np = ["a", "b"]\nq = ["p", "a"]', "write out its motions"),
    ('[roles]\nS = ["wav"]', "did you mean 'wave'"),
    ('[roles]\nsubject = ["a"]', "the roles are S, VI, VT, O, A"),
    ('[roles]\nS = ["a"]\ns = ["b"]', "letter case"),
    ('[speech]\nwords = ["he"]', "'he' has no role"),
    (RULES + '["A"]', "no rule has the role 'B'"),
    (RULES + '["A B C"]', "'C' in the rules is no role or rule"),
    (RULES + '["A B | "]', "cannot read the rule"),
    (RULES + '["M -> A N", "N -> B | B M"]', "endless (M -> N -> M)"),
    (RULES + '["N -> B", "M -> A N"]', "put that one first"),
    (RULES + '["A -> B"]', "both a role and"),
    (RULES + f'["{"A B " * 7}"]', "over 12 words"),
    (RULES + '["M -> N N N N N N", "N -> A? B? | B A"]', "more than 4096 forms"),
    (RULES + str(["A? " * 11] * 2000), "more than 4096 forms"),
    (RULES + str([f"R{n} -> R{n + 1}" for n in range(2000)]), "more than 100 names"),
    (f"[patterns]\np = {['a'] * 25}", "limit of 24 motions"),
    ("[patterns]\n" + "".join(f"p{n} = ['m{n}']\n" for n in range(501)), "limit of 500"),
    (f"[roles]\nS = {[f'w{n}' for n in range(2001)]}", "2000 words"),
    ("#" * 200_001, "limit of 200000 characters"),
    ("patterns = " + "[" * 5000, "nested too deeply"),
    (".".join("a" * 90_000) + " = 1", "keys are nested too deeply"),
    ("[" + ".".join(['"a"'] * 40_000) + "]", "keys are nested too deeply"),
    ('p = """' + '\\"""' * 40_000, "not valid TOML"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_mistakes_are_named(text, message):
    with pytest.raises(StreamrecError, match=f"^mine.toml: .*{re.escape(message)}"):
        Vocabulary.parse(text, "mine.toml").check(["a", "b", "wave"])


@pytest.mark.parametrize(
    "marked",
    [
        '[patterns]\np = ["a"]  # "wav"\nq = [\n  "a",\n  ^"wav",\n]',
        '[Patterns]\ngrüß dich = { motions = ["a"], ^gap = -1 }',
        '[patterns.p]\nmotions = ["a"]\ngap = 1\n[patterns.q]\nmotions = ["b"]\n^gap = -1',
        "[patterns]\ngrüß dich = ['a' ^'b']",
        '[roles]\nS = ["a"]\n\n[^speach]',
        '[roles]\nS = ["a"]\nVI = ["b", ^"c"]',
        RULES + '[\n  "A B",\n  ^"B C?",\n]',
        '[patterns]\np = ["a",^\n',
    ],
)
def test_a_mistake_has_its_place(marked):
    lines = marked.partition("^")[0].split("\n")
    with pytest.raises(VocabularyError, match=f"line {len(lines)}: ") as raised:
        Vocabulary.parse(marked.replace("^", "")).check(["a", "b"])
    assert (raised.value.line, raised.value.column) == (len(lines), len(lines[-1]) + 1)


def test_renaming_changes_only_what_means_the_gesture():
    text = """# "a" first
[patterns]
"b" = { motions = [@a, @b] }
[roles]
a = [@a, "b", @c]
[grammar]
rules = ["a"]
[speech]
words = ["c"]
"""
    old = Vocabulary.parse(re.sub(r"@(.)", r"'\1'", text))
    new = old.renamed({"a": 'say "é"', "b": "a", "c": "d"})
    for name, written in {"@a": '"say \\"é\\""', "@b": '"a"', "@c": '"c", "d"'}.items():
        text = text.replace(name, written)
    assert new.text == text


def test_the_examples_in_the_manual_are_valid():
    page = (Path(__file__).parents[2] / "docs/reference" / "vocabulary.md").read_text("utf-8")
    examples = [Vocabulary.parse(text) for text in re.findall(r"```toml\n(.*?)```", page, re.S)]
    assert examples
    assert all(example.patterns or example.roles for example in examples)
