import sys

import pricing

for line in sys.stdin:
    tier, *items = line.split()
    print(f"{pricing.total(tier, items) / 100:.2f}")
