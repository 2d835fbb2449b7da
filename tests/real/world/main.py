"""Prints what it sees of its surroundings, and changes some files."""

import os
import sys
import time
from pathlib import Path


def tell(*values):
    print(*values, file=sys.stderr)


tell("time", int(time.time()))
tell(os.getcwd())
tell(os.urandom(11).hex())
with open("/dev/urandom", "rb", buffering=0) as device:
    tell(device.read(11).hex())
for name in os.listdir():
    found = os.lstat(name)
    tell(name, oct(found.st_mode), int(found.st_mtime))
for name in ["missing", "secret", "folder"]:
    try:
        Path(name).read_text()
    except OSError as error:
        tell(error)
os.chmod("/var/tmp/work/file", 0o751)
os.mkdir("folder/made", 0o700)
tell(os.isatty(0), os.isatty(1), sys.stdin.read())
try:
    os.write(1, b"hello\n")
except OSError as error:
    tell(error)
