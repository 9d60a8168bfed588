"""The signals that ask a program to stop, besides Ctrl-C."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable


def on_stop(action: Callable[[], object]) -> None:
    """Call `action` at SIGTERM, SIGHUP or SIGBREAK, unless it is ignored, as under `nohup`."""
    for number in signal.Signals:
        asks = number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
        if asks and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: action())


def stop_with(parent: int) -> None:
    """Ask this program to stop once the process that started it has ended, however it did."""

    def follow() -> None:
        if sys.platform == "win32":
            import ctypes

            kernel, synchronize, forever = ctypes.windll.kernel32, 0x100000, -1
            kernel.WaitForSingleObject(kernel.OpenProcess(synchronize, False, parent), forever)
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=follow, daemon=True).start()
