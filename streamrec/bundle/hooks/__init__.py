"""PyInstaller finds its hook for streamrec here, through an entry point in pyproject.toml."""


def folders() -> list[str]:
    return list(__path__)
