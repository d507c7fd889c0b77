def read(lines):
    rules = {}
    for line in filter(str.strip, lines):
        target, needs = line.split(":")
        rules[target.strip()] = needs.split()
    return rules
