class Parser:
    def __init__(self, tokens, names):
        self.tokens = tokens
        self.names = names

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def line(self):
        target = None
        if self.tokens[1:2] == ["="] and self.tokens[0].isalpha():
            target, _, *self.tokens = self.tokens
        value = self.sum()
        if self.tokens:
            raise ValueError("syntax")
        if target:
            self.names[target] = value
        return value

    def sum(self):
        value = self.product()
        while sign := self.take("+", "-"):
            value += self.product() * (1 if sign == "+" else -1)
        return value

    def product(self):
        value = self.signed()
        while sign := self.take("*", "/"):
            value = value * self.signed() if sign == "*" else value / self.signed()
        return value

    def signed(self):
        if self.take("-"):
            return -self.signed()
        value = self.atom()
        return value ** self.signed() if self.take("^") else value

    def atom(self):
        if self.take("("):
            value = self.sum()
            if self.take(")"):
                return value
        elif self.tokens and self.tokens[0][0].isdigit():
            return float(self.tokens.pop(0))
        elif self.tokens and self.tokens[0].isalpha():
            if self.tokens[0] not in self.names:
                raise ValueError(f"unknown {self.tokens[0]}")
            return self.names[self.tokens.pop(0)]
        raise ValueError("syntax")
