"""`python -m icl`, for an environment in which the package is not installed."""

import sys

from icl.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
