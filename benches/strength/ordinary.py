#!/usr/bin/env python3
"""Prints ordinary commands for a program, as cases in JSON lines.

    ordinary.py sed --count 10000 --seed 1

The commands are what people type in scripts and at the shell: documented options, common values and
realistic data, of which about 3% has an everyday mistake. Run them with LC_ALL=C.

A model wrote the templates without sight of mirrorfuzz's generator or seeds, and the weights are its
guesses. Keep them independent: do not tune them to what a suite catches or misses.
"""

import argparse
import hashlib
import json
import signal
from collections.abc import Callable, Iterator
from random import Random

import ordinary_gron
import ordinary_numfmt
import ordinary_sed
from ordinary_data import Case

PROGRAMS: dict[str, Callable[[Random, bool], Case]] = {
    "gron": ordinary_gron.case,
    "numfmt": ordinary_numfmt.case,
    "sed": ordinary_sed.case,
}
MISTAKES = 0.03


def rows(name: str, count: int, seed: int) -> Iterator[str]:
    """Yields `count` distinct cases. A smaller count gives a prefix of a larger one."""
    r = Random(f"{name} {seed}")
    seen: set[bytes] = set()
    while len(seen) < count:
        row = json.dumps(PROGRAMS[name](r, r.random() < MISTAKES))
        digest = hashlib.sha256(row.encode()).digest()
        if digest not in seen:
            seen.add(digest)
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=PROGRAMS)
    parser.add_argument("--count", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for row in rows(options.name, options.count, options.seed):
        print(row)


if __name__ == "__main__":
    main()
