class Cache:
    def __init__(self, size):
        self.size, self.values = size, {}

    def get(self, key):
        return self.values.get(key)

    def put(self, key, value):
        self.values[key] = value
        if len(self.values) > self.size:
            del self.values[next(iter(self.values))]
