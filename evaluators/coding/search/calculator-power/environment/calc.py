import sys

from grammar import Parser
from tokens import split

for line in sys.stdin:
    try:
        print(f"{Parser(split(line)).line():g}")
    except ZeroDivisionError:
        print("error: division by zero")
    except ValueError as error:
        print(f"error: {error}")
