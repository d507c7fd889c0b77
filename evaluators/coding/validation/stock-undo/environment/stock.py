import sys

from shelf import Shelf

shelf = Shelf()
for line in sys.stdin:
    command, *words = line.split()
    if command == "show":
        print(shelf.describe())
    elif not shelf.change(words[0], int(words[1]) * (1 if command == "add" else -1)):
        print(f"not enough {words[0]}")
