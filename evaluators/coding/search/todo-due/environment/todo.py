import argparse

import storage
import view

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["add", "done", "list"])
parser.add_argument("value", nargs="?")
args = parser.parse_args()
items = storage.load()
if args.command == "add":
    items.append({"text": args.value, "done": False})
elif args.command == "done":
    items[int(args.value) - 1]["done"] = True
else:
    for number, item in enumerate(items, 1):
        print(view.line(number, item))
storage.save(items)
