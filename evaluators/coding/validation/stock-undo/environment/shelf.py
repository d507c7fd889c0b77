class Shelf:
    def __init__(self):
        self.counts = {}

    def change(self, item, amount):
        count = self.counts.get(item, 0) + amount
        if count < 0:
            return False
        self.counts[item] = count
        return True

    def describe(self):
        return ", ".join(f"{item}={n}" for item, n in sorted(self.counts.items())) or "empty"
