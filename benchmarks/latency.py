"""The latency benchmark: the same code and options as `streamrec bench`."""

import sys

from streamrec.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "bench")
    main()
