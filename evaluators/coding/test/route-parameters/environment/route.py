import sys

from table import find, load

found = find(load("routes.txt"), sys.argv[1])
print(found or "not found")
sys.exit(0 if found else 1)
