#!/bin/sh
# Tests ./executable, or the program that EXECUTABLE names, and writes eval/results.xml.
cd "$(dirname "$0")/.." || exit
exec python3 -m pytest eval/tests --junitxml=eval/results.xml "$@"
