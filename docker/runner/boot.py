"""Unpacks the runner from an argument and starts one module, so any image with Python will do."""

import importlib
import json
import sys
from pathlib import Path

home = Path.cwd() / ".runner"
(home / "_metaharness").mkdir(parents=True)
for name, source in json.loads(sys.argv.pop()).items():
    (home / "_metaharness" / name).write_text(source, encoding="utf-8")
sys.path[0] = str(home)
importlib.import_module(f"_metaharness.{sys.argv.pop()}").main()
