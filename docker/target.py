"""Run in a sandbox: prints the flags with which pip, outside it, picks wheels that work here."""

import platform
import sys

print(f"--python-version={sys.version_info.major}.{sys.version_info.minor}")
library, version = platform.libc_ver()
machine = platform.machine()
if library == "glibc":
    for minor in range(int(version.split(".")[1]), 16, -1):
        print(f"--platform=manylinux_2_{minor}_{machine}")
    print(f"--platform=manylinux2014_{machine}")
elif sys.platform == "linux":
    print(f"--platform=musllinux_1_2_{machine} --platform=musllinux_1_1_{machine}")
