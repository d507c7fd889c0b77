def line(number, item):
    mark = "x" if item["done"] else " "
    due = f" (due {item['due']})" if item.get("due") else ""
    return f"{number}. [{mark}] {item['text']}{due}"
