"""Which phone sends under which stream name.

A robot's operator, a personal model and a stream's switches all go by that name. So it belongs to
one device for good: through silences, reloads of the page and restarts of the server.
"""

import hashlib
import logging
from pathlib import Path

import msgspec

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError

FILE = ".phones.json"  # in the data folder
MAX_NAMES = 100

log = logging.getLogger(__name__)


class PhoneNames:
    """The names are `phone`, `phone-2` and so on, in the order in which devices first sent."""

    def __init__(self, data: Path) -> None:
        self._path = data / FILE  # it holds hashes, so that it lets nobody pose as a phone
        try:
            saved = self._path.read_bytes() if self._path.exists() else b"[]"
            self._devices = msgspec.json.decode(saved, type=list[str])
        except (OSError, msgspec.DecodeError) as error:
            raise StreamrecError(
                f"cannot read the phones' names: {error}. Delete {self._path} to name them afresh"
            ) from None

    def of(self, device: str) -> str:
        """The stream name of the device with this identifier. A new device gets a new name."""
        mark = hashlib.sha256(device.encode(errors="replace")).hexdigest()
        if mark not in self._devices:
            self._add(mark)
        number = self._devices.index(mark) + 1
        return "phone" if number == 1 else f"phone-{number}"

    def _add(self, mark: str) -> None:
        if len(self._devices) >= MAX_NAMES:
            raise StreamrecError(
                f"{MAX_NAMES} phones have a name already. To name them afresh, delete {FILE} in "
                "the data folder, close the network and add a phone again"
            )
        self._devices.append(mark)
        try:
            with replacing(self._path) as file:
                file.write(msgspec.json.encode(self._devices))
        except StreamrecError as error:
            log.warning("a phone keeps its name only until the network is closed: %s", error)
