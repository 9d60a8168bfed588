"""streamrec's command line with another scorer, to measure one that has not seen some data.

python -m tools.scorer.using SCORER.npz evaluate MODEL DATA
"""

import sys
from pathlib import Path

from streamrec.cli import main
from streamrec.recognition import weights

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    weights.PATH = Path(sys.argv.pop(1))
    main()
