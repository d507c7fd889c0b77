import re


def split(line):
    return re.findall(r"\d+(?:\.\d+)?|[A-Za-z]+|\S", line)
