import argparse
import datetime
import sys

import storage
import view

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["add", "done", "list", "overdue"])
parser.add_argument("value", nargs="?")
parser.add_argument("--due")
args = parser.parse_args()
items = storage.load()
if args.command == "add":
    try:
        due = args.due and datetime.date.fromisoformat(args.due).isoformat()
    except ValueError:
        print("bad date")
        sys.exit(2)
    items.append({"text": args.value, "done": False, "due": due})
elif args.command == "done":
    items[int(args.value) - 1]["done"] = True
elif args.command == "overdue":
    dated = [(it["due"], n, it) for n, it in enumerate(items, 1) if it.get("due")]
    for due, number, item in sorted(dated):
        if due < args.value and not item["done"]:
            print(view.line(number, item))
else:
    for number, item in enumerate(items, 1):
        print(view.line(number, item))
storage.save(items)
