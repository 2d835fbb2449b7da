#!/bin/sh
# Packs the agent's work, once its container has stopped. The agent cannot reach this container, so
# an archive that is missing or cut short is the harness's trouble, and never the agent's doing.
set -u
work=${MIRRORFUZZ_WORK:-/app/work}

# This empty file stays if the work cannot be packed, or not in time, and it gets a reward of 0.
: >"$work.tar.gz" || exit

# What compile.sh makes again, such as Cargo's target, stays behind where tar can tell.
caches=
if [ -f "$work/compile.sh" ] && tar --version 2>&1 | grep -q GNU; then
    caches=--exclude-caches-all
fi
# 1 GiB, in blocks of 512 bytes.
ulimit -f 2097152
tar -czf "$work.partial" -C "$(dirname "$work")" $caches "$(basename "$work")" &&
    mv "$work.partial" "$work.tar.gz"
