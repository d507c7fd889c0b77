import catalog

PERCENT_OFF = {"guest": 0, "member": 10, "staff": 25}


def total(tier, items):
    prices = catalog.prices()
    for name in prices:
        prices[name] -= prices[name] * PERCENT_OFF[tier] // 100
    return sum(prices[name] for name in items)
