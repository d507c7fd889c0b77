class Cycle(Exception):
    pass


def order(rules, target):
    seen, done = set(), []

    def visit(name):
        if name in seen:
            raise Cycle
        seen.add(name)
        for need in rules.get(name, []):
            visit(need)
        done.append(name)

    visit(target)
    return done
