"""`python -m streamrec.kernels` compiles every entry that the cache lacks.

Commands run it in the background. Run by hand, it prepares a machine or a container image.
"""

import sys

from streamrec.kernels.cache import COMPLETE, cache_path
from streamrec.kernels.entries import OTHERS, RECOGNISER

if __name__ == "__main__":
    is_first = "--recogniser-first" in sys.argv
    for entry in (RECOGNISER, *OTHERS) if is_first else (*OTHERS, RECOGNISER):
        entry.store()
    (cache_path() / COMPLETE).touch()
