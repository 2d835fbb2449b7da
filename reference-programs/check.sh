#!/bin/sh
# Builds the named entries, or all, with their twins, and checks each.
#
# Each mints a suite that is not screened against its twin. The module must pass all of it, and the
# twin 99%. The twin must also pass all of a suite that is minted as usual. If $DISTRIBUTION is a
# folder with a program of the entry's name, that is scored too. A rewrite starts from the seeds and
# scope of the program that it rewrites. An entry with no module must pass its own suite.
set -eu
mirrorfuzz=${MIRRORFUZZ:-mirrorfuzz}
runs=${RUNS:-5000}
if [ -n "${SUITES:-}" ]; then
    mkdir -p "$SUITES"
else
    SUITES=$(mktemp -d)
    trap 'rm -rf "$SUITES"' EXIT
fi

# fact NAME FILTER: what the catalogue says of an entry.
fact() {
    "$mirrorfuzz" build --list "$1" --json | "$mirrorfuzz" run jq -- -r ".entries[0] | $2"
}

# passed SUITE PROGRAM: prints how many tests pass and how many there are.
passed() {
    result=$SUITES/$1.$(basename "$2").json
    "$mirrorfuzz" -q score "$SUITES/$1" "$2" --json >"$result" || [ $? = 1 ]
    "$mirrorfuzz" run jq -- -r '"\(.passed) \(.total)"' <"$result"
}

share() {
    awk -v passed="$1" -v total="$2" 'BEGIN { printf "%.1f%%", 100 * passed / total }'
}

# mint SUITE NAME FLAGS...
mint() {
    suite=$SUITES/$1 && shift
    [ -d "$suite" ] || "$mirrorfuzz" -q mint "$@" -o "$suite" --seed 1 --runs "$runs" >/dev/null 2>"$suite.log" ||
        { cat "$suite.log" >&2 && exit 1; }
}

# check_reference NAME FLAGS...
check_reference() {
    mint "$1" "$@" --no-agree
    mint "$1-screened" "$@"
    own=$(passed "$1" "$1")
    twin=$(passed "$1" "$1:native")
    screened=$(passed "$1-screened" "$1:native")
    line="$1: ${own#* } tests, module $(share $own), twin $(share $twin), when screened $(share $screened)"
    if [ -x "${DISTRIBUTION:-/nonexistent}/$1" ]; then
        theirs=$(passed "$1" "$DISTRIBUTION/$1")
        line="$line, distribution $(share $theirs)"
    fi
    echo "$line"
    # Which of several solutions nonogrid finds first follows the order of a hash table.
    least=$([ "$1" = nonogrid ] && echo 85 || echo 99)
    [ "${own% *}" = "${own#* }" ] && [ "${screened% *}" = "${screened#* }" ] &&
        [ $((${twin% *} * 100)) -ge $((${twin#* } * least)) ] || failed="$failed $1"
}

check_native() {
    mint "$1" "$1"
    own=$(passed "$1" "$1")
    echo "$1: ${own#* } tests, $(share $own)"
    [ "${own% *}" = "${own#* }" ] || failed="$failed $1"
}

check_rewrite() {
    original=$(fact "$1" .rewrites)
    "$mirrorfuzz" -q build "$original" >/dev/null
    mint "$original" "$original" --no-agree
    check_reference "$1" --corpus "$SUITES/$original" --scope-from "$SUITES/$original"
}

check_python() {
    for form in python python:native; do
        answer=$("$mirrorfuzz" run $form -- -c 'import json, re; print(json.dumps(re.split("b", "abc")))' </dev/null)
        [ "$answer" = '["a", "c"]' ] || failed="$failed $form"
    done
    echo "python: prints $answer"
}

"$mirrorfuzz" build jq >/dev/null
[ $# -gt 0 ] || set -- $("$mirrorfuzz" build --list --json | "$mirrorfuzz" run jq -- -r '.entries[].name')
failed=
for name; do
    "$mirrorfuzz" build "$name" >/dev/null
    case $(fact "$name" .role) in
    reference) if [ "$(fact "$name" .module)" = absent ]; then check_native "$name"; else check_reference "$name"; fi ;;
    rewrite) check_rewrite "$name" ;;
    *) "check_$name" ;;
    esac
done
if [ -n "$failed" ]; then
    echo "failed:$failed" >&2
    exit 1
fi
