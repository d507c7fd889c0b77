import sys


def median(words):
    numbers = [float(word) for word in sorted(words)]
    return numbers[len(numbers) // 2]


print(f"{median(sys.argv[1:]):g}")
