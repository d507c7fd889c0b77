"""Unpacks the runner from its arguments and starts one module, so any image with Python will do."""

import importlib
import sys
from pathlib import Path

home = Path.cwd() / ".runner"
(home / "_metaharness").mkdir(parents=True)
module, *files = sys.argv[1:]
del sys.argv[1:]
for name, source in zip(files[::2], files[1::2]):
    (home / "_metaharness" / name).write_text(source, encoding="utf-8")
sys.path[0] = str(home)
importlib.import_module(f"_metaharness.{module}").main()
