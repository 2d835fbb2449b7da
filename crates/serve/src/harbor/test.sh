#!/bin/sh
# Scores the agent's work. Where no verdict is possible it writes no reward, which Harbor takes as
# an error and not as zero. Nothing that the agent does may lead there.
set -eu
here=$(dirname "$0")
work=${MIRRORFUZZ_WORK:-/app/work}
logs=${MIRRORFUZZ_LOGS:-/logs/verifier}
seconds=${MIRRORFUZZ_SECONDS:-SCORING_SECONDS}
mkdir -p "$logs"
rm -f "$logs/reward.json" "$logs/reward.txt" "$logs/result.json"

lost() {
    echo "error: $work $1, so there is no reward" >&2
    exit 3
}
# Harbor brings the collector's archive. A runner that grades in the agent's container has the folder.
if [ ! -e "$work" ] && [ ! -L "$work" ]; then
    work=$work.tar.gz
    [ -f "$work" ] || lost "did not arrive"
    [ ! -s "$work" ] || gzip -t "$work" || lost "arrived damaged"
fi

# Once the suite is known to be sound, bad input can only be the agent's.
"$here/mirrorfuzz" suite list "$here/suite" >/dev/null
code=2
if [ ! -L "$work" ] && { [ -d "$work" ] || [ -s "$work" ]; }; then
    code=0
    timeout -k 10 "$seconds" "$here/mirrorfuzz" score "$here/suite" "$work" --quiet \
        -o "$logs/result.json" || code=$?
fi

count() { sed -n "s/^  \"$1\": \([0-9]*\),\$/\1/p" "$logs/result.json"; }
case $code in
0 | 1) rate=$(awk "BEGIN { printf \"%.6f\", $(count passed) / $(count total) }") ;;
# 124 and 137: the submission has used up the time, or this container's memory.
2 | 124 | 137) rate=0 ;;
*) exit "$code" ;;
esac
reward=$((code == 0))
echo "{\"reward\": $reward, \"pass_rate\": $rate}" >"$logs/reward.json"
echo "$reward" >"$logs/reward.txt"
