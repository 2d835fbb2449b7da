#!/bin/sh
# Runs one test in work/, which is made afresh each time. What should come out is in expected/.
#
#   ./run.sh PROGRAM                 an executable, a module or a catalogue entry
#   UNDER=gdb ./run.sh PROGRAM       an executable in gdb: `run` gives it the test's input
#   UNDER='strace -f' ./run.sh PROGRAM
#   UNDER=mirrorfuzz ./run.sh PROGRAM    an executable just as `score` runs it
#
# Otherwise an executable runs bare: with no confinement, and with this machine's clock, user and paths.
# If the test has a clock or kinds of stream of its own, mirrorfuzz runs it, unless UNDER is set.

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

umask 022
# A test may leave folders that are closed.
[ -d "$here/work" ] && chmod -R u+rwX "$here/work"
cd "$here" && rm -rf work .run && mkdir work .run && cd work || exit 125
# The link gives the program the name that it has in the suite.
ln -s "$program" "../.run/$name" || exit 125

# lay FOLDER: copies it in with the usual modes, whatever the umask was when it was extracted.
lay() {
	chmod -R u=rwX,go=rX "$1" && cp -RP "$1/." . || exit 125
}

# is_bare FLAGS...: whether the program runs without mirrorfuzz, which alone can give it FLAGS.
is_bare() {
	[ "$native" ] && [ "$under" != mirrorfuzz ] || return 1
	[ $# = 0 ] && return
	[ "$under" ] && echo "run.sh: under $UNDER, the program does not get $*" >&2
}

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
		cd .. && chmod -R u+rwX work && rm -rf work && mv .run/next work && cd work || exit 125
	fi
	return $code
}
