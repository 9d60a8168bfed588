"""What PyInstaller must put into a program that uses streamrec, and cannot find by itself."""

import sys
from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

PACKAGES = "streamrec", "streamrec_drivers", "streamrec_models"
# These libraries import a backend by name. PyInstaller finds pynput's only if it has a screen.
DESKTOP = {"win32": "_win32", "darwin": "_darwin"}.get(sys.platform, "_xorg")
BACKENDS = {
    "mido": ["mido.backends.rtmidi"],
    "pynput": [f"pynput.keyboard.{DESKTOP}", f"pynput.mouse.{DESKTOP}"],
}


def hook(api):  # type: ignore[no-untyped-def]
    """Commands, drivers and helper processes are imported by name."""
    for package in PACKAGES:
        api.add_imports(*collect_submodules(package, lambda name: "streamrec.bundle" not in name))
        api.add_datas(collect_data_files(package))
    for library in filter(find_spec, BACKENDS):
        api.add_imports(*BACKENDS[library])
    api.add_imports("numba._devicearray")  # only numba's C code imports it
    api.add_datas(copy_metadata("streamrec") + copy_metadata("numba"))
    api.set_module_collection_mode("streamrec.kernels", "pyz+py")  # their hash names the cache
