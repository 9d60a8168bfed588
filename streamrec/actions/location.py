"""Where the web app keeps its actions."""

from pathlib import Path

import platformdirs

from streamrec.store.folder import file_name


def default_path(data: Path) -> Path:
    """Return the actions file that `ui` keeps for a data folder.

    It lies outside that folder, so that a folder from somebody else brings no action along.
    """
    name = file_name(str(data.resolve()))
    return platformdirs.user_config_path("streamrec", False) / "actions" / f"{name}.toml"
