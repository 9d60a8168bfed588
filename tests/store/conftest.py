import sys

import pytest

from streamrec import cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a `streamrec` command in this process, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamrec", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        assert not ended.value.code
        return capsys.readouterr().out

    return run
