import functools
from pathlib import Path


@functools.cache
def _read():
    rows = (line.split() for line in Path("prices.txt").read_text().splitlines())
    return {name: int(cents) for name, cents in rows}


def prices():
    return _read()
