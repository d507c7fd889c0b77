import sys

SIGNS = {1000: "M", 500: "D", 100: "C", 50: "L", 10: "X", 5: "V", 1: "I"}
SIGNS.update({900: "CM", 400: "CD", 90: "XC", 40: "XL", 9: "IX", 4: "IV"})

if not sys.argv[1].isdecimal() or not 1 <= int(sys.argv[1]) <= 3999:
    print("out of range")
    sys.exit(1)
left, numeral = int(sys.argv[1]), ""
for value in sorted(SIGNS, reverse=True):
    count, left = divmod(left, value)
    numeral += SIGNS[value] * count
print(numeral)
