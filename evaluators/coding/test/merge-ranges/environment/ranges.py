import sys

merged = []
for low, high in (tuple(map(int, word.split("-"))) for word in sys.argv[1:]):
    if merged and low <= merged[-1][1]:
        merged[-1][1] = high
    else:
        merged.append([low, high])
print(*(f"{low}-{high}" for low, high in merged))
