import sys


def median(words):
    numbers = sorted(map(float, words))
    return (numbers[(len(numbers) - 1) // 2] + numbers[len(numbers) // 2]) / 2


if len(sys.argv) == 1:
    print("no numbers")
    sys.exit(1)
print(f"{median(sys.argv[1:]):g}")
