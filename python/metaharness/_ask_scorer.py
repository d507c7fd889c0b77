"""The evaluator of a domain whose scorer is a Python function. It asks the process that has it."""

import json
import os
import socket
import sys

SOCKETS_VARIABLE = "METAHARNESS_SCORERS"


def main(fingerprint: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.path.join(os.environ[SOCKETS_VARIABLE], fingerprint))
        except (KeyError, FileNotFoundError):
            sys.exit("The scorer is a Python function. Call from Python, with the same `scorer`.")
        connection.sendall(sys.stdin.buffer.readline())
        reply = json.loads(connection.makefile("rb").readline())
    if "error" in reply:
        sys.exit(reply["error"])
    print(json.dumps(reply["grade"]))


if __name__ == "__main__":
    main(sys.argv[1])
