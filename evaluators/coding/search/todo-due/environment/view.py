def line(number, item):
    mark = "x" if item["done"] else " "
    return f"{number}. [{mark}] {item['text']}"
