#!/bin/sh
# Runs one test in work/, which is made afresh each time. What should come out is in expected/.
#
#   ./run.sh PROGRAM                 an executable, a module or a catalogue entry
#   UNDER=gdb ./run.sh PROGRAM       an executable in gdb: `run` gives it the test's input
#   UNDER='strace -f' ./run.sh PROGRAM
#
# An executable runs with no confinement.

program=${1:?name the program to run}
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 125
[ -e "$program" ] && program=$(CDPATH='' cd -- "$(dirname -- "$program")" && pwd)/${program##*/}
native=
case $program in
*.wasm | *.toml) ;;
/*) [ -f "$program" ] && [ -x "$program" ] && native=yes ;;
esac
under=${UNDER-}
[ "$under" = gdb ] && under='gdb -q -x ../.run/gdbinit --args'

cd "$here" && rm -rf work .run && mkdir work .run && cd work || exit 125
# The link gives the program the name that it has in the suite.
ln -s "$program" "../.run/$name" || exit 125

# native INPUT COMMAND...
native() {
	input=$1 && shift
	if [ "${UNDER-}" = gdb ]; then
		echo "set exec-wrapper sh -c 'exec \"\$@\" <$input' sh" >../.run/gdbinit
		"$@"
	else
		cat "$input" | "$@"
	fi
}

# sandboxed INPUT FLAGS... -- ARGS...
sandboxed() {
	input=$1 && shift
	mirrorfuzz run "$program" --dir . --out ../.run/next "$@" <"$input"
	code=$?
	if [ -d ../.run/next ]; then
		cd .. && rm -rf work && mv .run/next work && cd work || exit 125
	fi
	return $code
}
