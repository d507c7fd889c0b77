class Shelf:
    def __init__(self):
        self.counts = {}
        self.past, self.future = [], []

    def change(self, item, amount):
        count = self.counts.get(item, 0) + amount
        if count < 0:
            return False
        self.past.append(dict(self.counts))
        self.future.clear()
        self.counts[item] = count
        return True

    def travel(self, is_back):
        source, sink = (self.past, self.future) if is_back else (self.future, self.past)
        if not source:
            return False
        sink.append(self.counts)
        self.counts = source.pop()
        return True

    def describe(self):
        return ", ".join(f"{item}={n}" for item, n in sorted(self.counts.items())) or "empty"
