import sys

from graph import Cycle, order
from rules import read

try:
    print(*order(read(sys.stdin), sys.argv[1]))
except Cycle:
    print("cycle")
    sys.exit(1)
