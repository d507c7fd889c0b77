def everything(server):
    cursor = None
    while page := server.page(cursor):
        yield from page
        cursor = page[-1]["day"]
