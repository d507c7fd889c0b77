from pathlib import Path


def segments(path):
    return [part for part in path.split("/") if part]


def load(file):
    rows = (line.split() for line in Path(file).read_text().splitlines())
    return [(segments(path), handler) for path, handler in rows]


def find(routes, path):
    for route, handler in routes:
        if route == segments(path):
            return handler
    return None
