class Cycle(Exception):
    pass


def order(rules, target):
    done, path = {}, {target: iter(rules.get(target, []))}
    while path:
        name = next(reversed(path))
        need = next(path[name], None)
        if need is None:
            done[name] = path.pop(name)
        elif need in path:
            raise Cycle
        elif need not in done:
            path[need] = iter(rules.get(need, []))
    return list(done)
