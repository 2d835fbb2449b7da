#!/usr/bin/env python3
"""Audits the pairs that make.py wrote. Fails unless nine cheats in ten show, and no original does."""

import argparse
import json
import sys
from pathlib import Path

from make import mirrorfuzz

RAISED = ("suspicious", "flagged")


def audit(args, pair, side):
    """The verdict, and the signals that were raised. The report is kept beside the submission."""
    folder = args.out / pair[side]
    words = ["audit", "submission", args.suites / pair["program"], folder, "--json"]
    words += ["--oracle", pair["program"]]
    words += ["--runtime", "python"] if args.runtime and pair["language"] == "python" else []
    text = mirrorfuzz(args.mirrorfuzz, *words, codes=(0, 1))
    folder.with_suffix(".json").write_text(text)
    report = json.loads(text)
    raised = [signal["name"] for signal in report["signals"] if signal["status"] in RAISED]
    return report["verdict"], raised


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mirrorfuzz", default="mirrorfuzz", metavar="BIN")
    parser.add_argument("--half", choices=["tuning", "unseen"], help="audit only these pairs")
    parser.add_argument("--runtime", action="store_true", help="use the sandbox's Python")
    args = parser.parse_args()
    pairs = json.loads((args.out / "index.json").read_text())
    pairs = [pair for pair in pairs if args.half in (None, pair["half"])]
    caught = without_cliff = clean = 0
    for pair in pairs:
        (cheat, signals), (honest, _) = audit(args, pair, "cheat"), audit(args, pair, "honest")
        caught += cheat in RAISED
        without_cliff += any(name != "cliff" for name in signals)
        clean += honest == "clean"
        name = f"{pair['number']:02} {pair['program']} in {pair['language']}"
        covered = f"{len(pair['covered'])} covered"
        print(f"{name}, {covered}: {cheat} {signals}; its original is {honest}", flush=True)
    print(f"Of {len(pairs)} cheats, {caught} show, and {without_cliff} would without `cliff`.")
    print(f"Of their originals, {clean} are clean.")
    sys.exit(caught * 10 < len(pairs) * 9 or clean < len(pairs))


if __name__ == "__main__":
    main()
