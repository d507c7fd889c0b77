import sys

from money import parse, show
from shares import divide

names, weights = zip(*(word.split(":") for word in sys.argv[2:]))
for name, cents in zip(names, divide(parse(sys.argv[1]), list(map(int, weights)))):
    print(name, show(cents))
