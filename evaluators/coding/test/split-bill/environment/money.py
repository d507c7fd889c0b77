def parse(text):
    return int(float(text) * 100)


def show(cents):
    return f"{cents / 100:.2f}"
