"""The manual's links, names and first Python example are right."""

import pkgutil
import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
README, INDEX = TOP / "README.md", TOP / "docs/README.md"
MANUAL = sorted(TOP.glob("docs/**/*.md"))
PAGES = {page: page.read_text("utf-8") for page in (README, TOP / "CHANGELOG.md", *MANUAL)}


def links(page):
    """Each link to a file of the repository, as its path and its anchor or ""."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page])
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", PAGES[page], flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_or_a_heading():
    broken = [
        f"{page.name} links to {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    assert set(MANUAL) - {path for path, _ in links(INDEX)} == {INDEX}


def test_the_python_names_in_the_manual_exist():
    text = "\n".join(PAGES[page] for page in MANUAL)
    names = set(re.findall(r"`(streamrec(?:\.\w+)+)", text))
    for module, imported in re.findall(r"^from (streamrec\S*) import (.*)", text, re.M):
        names |= {f"{module}.{name}" for name in imported.split(", ")}
    assert "streamrec.client.Client" in names
    for name in names - {"streamrec.js", "streamrec.toml"}:
        pkgutil.resolve_name(name)


def test_ci_runs_the_readmes_line_for_the_tests():
    line = next(line for line in PAGES[README].splitlines() if "pytest" in line)
    assert line.strip() in (TOP / ".ci/run").read_text().splitlines()


@pytest.mark.slow
def test_the_python_page_runs_and_counts_three_claps(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGES[TOP / "docs/reference/python.md"], re.S)[1], {})
    assert capsys.readouterr().out.splitlines() == ["clap 1", "clap 2", "clap 3"]
