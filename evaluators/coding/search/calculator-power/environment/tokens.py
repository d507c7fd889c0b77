import re


def split(line):
    return re.findall(r"\d+(?:\.\d+)?|\S", line)
