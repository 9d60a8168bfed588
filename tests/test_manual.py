import re
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]


def test_the_python_page_runs_and_counts_three_claps(tmp_path, demo_model):
    code = re.search(r"```python\n(.*?)```", (TOP / "docs/reference/python.md").read_text(), re.S)[
        1
    ]
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["clap 1", "clap 2", "clap 3"]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if page.relative_to(TOP).as_posix() not in readme] == []


def test_ci_runs_the_readmes_line_for_the_tests():
    line = next(line for line in PAGES[0].read_text("utf-8").splitlines() if "pytest" in line)
    assert line.strip() in (TOP / ".ci/run").read_text().splitlines()
