from pathlib import Path


def segments(path):
    return [part for part in path.split("/") if part]


def load(file):
    rows = (line.split() for line in Path(file).read_text().splitlines())
    return [(segments(path), handler) for path, handler in rows]


def match(route, parts):
    values = []
    for place, segment in enumerate(route):
        if place == len(parts):
            return None
        if segment[0] == "*":
            return [*values, f"{segment[1:]}={'/'.join(parts[place:])}"]
        if segment[0] == ":":
            values.append(f"{segment[1:]}={parts[place]}")
        elif segment != parts[place]:
            return None
    return values if len(route) == len(parts) else None


def find(routes, path):
    for route, handler in sorted(routes, key=lambda it: [":*".find(s[0]) for s in it[0]]):
        values = match(route, segments(path))
        if values is not None:
            return [handler, *values]
    return None
