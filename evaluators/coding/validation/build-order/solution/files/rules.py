def read(lines):
    rules = {}
    for line in filter(str.strip, lines):
        target, needs = line.split(":")
        rules.setdefault(target.strip(), []).extend(needs.split())
    return rules
