"""Running a program, and reading what it prints as it goes."""

import contextlib
import os
import re
import subprocess
import threading

from serving import COMPILE_S, until


class Program:
    """`text` is all that it has printed; `expect` moves through that from left to right."""

    def __init__(self, process, output, keyboard):
        self.process, self._keyboard = process, keyboard
        self._bytes, self._seen = b"", 0
        self._reader = threading.Thread(target=self._read, args=(output,), daemon=True)
        self._reader.start()

    @property
    def text(self):
        return self._bytes.decode(errors="replace").replace("\r", "")

    def _read(self, output):
        with contextlib.suppress(OSError):  # as a pseudo-terminal ends
            while data := os.read(output, 65536):
                self._bytes += data

    def expect(self, pattern):
        def search():
            reading = self._reader.is_alive()
            found = re.compile(pattern).search(self.text, self._seen)
            assert found or reading, f"it ended without printing {pattern!r}:\n{self.text}"
            return found

        found = until(search, COMPILE_S)
        self._seen = found.end()
        return found

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def finish(self):
        code = self.process.wait(COMPILE_S)
        self._reader.join(COMPILE_S)
        assert "Traceback" not in self.text, self.text
        return code


@contextlib.contextmanager
def running(*command, terminal=False, **popen):
    """Yield a Program, on a pseudo-terminal or with no input. It is killed afterwards."""
    ours, theirs = os.openpty() if terminal else os.pipe()
    stdin = theirs if terminal else subprocess.DEVNULL
    streams = {"stdin": stdin, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(list(map(str, command)), **streams | popen) as process:
        os.close(theirs)
        program = Program(process, ours, ours)
        try:
            yield program
        finally:
            process.kill()
            program._reader.join(5)
            os.close(ours)
            print(program.text)  # which pytest shows if the test has failed
