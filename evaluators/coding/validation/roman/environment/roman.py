import sys

SIGNS = {1000: "M", 500: "D", 100: "C", 50: "L", 10: "X", 5: "V", 1: "I"}

left, numeral = int(sys.argv[1]), ""
for value in sorted(SIGNS, reverse=True):
    count, left = divmod(left, value)
    numeral += SIGNS[value] * count
print(numeral)
