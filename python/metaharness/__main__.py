"""`python -m metaharness`, for when the environment's scripts are not on PATH."""

import os
import sys

from ._command import find_binary

if __name__ == "__main__":
    os.execv(find_binary(), ["metaharness", *sys.argv[1:]])
