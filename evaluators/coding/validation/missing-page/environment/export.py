import sys

from client import everything
from server import Server

print(*(record["id"] for record in everything(Server(sys.argv[1]))))
