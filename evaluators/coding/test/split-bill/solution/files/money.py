from decimal import Decimal


def parse(text):
    return int(Decimal(text) * 100)


def show(cents):
    return f"{cents / 100:.2f}"
