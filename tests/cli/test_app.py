import re
import tomllib
from pathlib import Path

from serving import run
from streamrec.cli.app import PURPOSES

TOP = Path(__file__).parents[2]


def test_help_lists_every_command_once_under_its_purpose():
    source = "".join(path.read_text("utf-8") for path in (TOP / "streamrec/cli").glob("*.py"))
    printed = run("--help").stdout
    listed = re.findall(r"(?m)^  ([a-z]+)  +\S", printed)
    assert listed == [name for names in PURPOSES.values() for name in names]
    assert len(listed) == len(re.findall(r"@app\.command\(", source))
    assert all(f"\n{purpose}:\n" in printed for purpose in PURPOSES)


def test_the_version_is_the_changelogs_newest():
    version = tomllib.loads((TOP / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert run("--version").stdout == f"streamrec {version}\n"
    assert re.search(r"(?m)^## (.+)", (TOP / "CHANGELOG.md").read_text("utf-8"))[1] == version
