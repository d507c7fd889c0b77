class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, text):
        level = 2
        return self.ctx.llm(f"level {level}: {text}", max_tokens=16)
