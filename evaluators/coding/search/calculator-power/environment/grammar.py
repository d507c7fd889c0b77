class Parser:
    def __init__(self, tokens):
        self.tokens = tokens

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def line(self):
        value = self.sum()
        if self.tokens:
            raise ValueError("syntax")
        return value

    def sum(self):
        value = self.product()
        while sign := self.take("+", "-"):
            value += self.product() * (1 if sign == "+" else -1)
        return value

    def product(self):
        value = self.atom()
        while sign := self.take("*", "/"):
            value = value * self.atom() if sign == "*" else value / self.atom()
        return value

    def atom(self):
        if self.take("("):
            value = self.sum()
            if self.take(")"):
                return value
        elif self.tokens and self.tokens[0][0].isdigit():
            return float(self.tokens.pop(0))
        raise ValueError("syntax")
