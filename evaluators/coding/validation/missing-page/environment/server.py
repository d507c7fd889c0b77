from pathlib import Path

PAGE = 3


class Server:
    def __init__(self, file):
        rows = [line.split() for line in Path(file).read_text().splitlines()]
        records = [{"id": int(number), "day": int(day)} for number, day in rows]
        self.records = sorted(records, key=lambda it: (it["day"], it["id"]))

    def page(self, after):
        later = [it for it in self.records if after is None or it["day"] > after]
        return later[:PAGE]
