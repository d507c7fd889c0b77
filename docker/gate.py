"""Starts a command in a Pod once the host has attached, since earlier output would be lost.

It also does what a Pod's spec cannot: it cleans the environment, and limits processes.
"""

import json
import os
import resource
import sys

most, variables, command = int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:]
if not os.read(0, 1):
    sys.exit("the host left before it began")
resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.execvpe(command[0], command, {**variables, "PATH": os.environ["PATH"]})
