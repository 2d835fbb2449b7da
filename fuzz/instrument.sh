#!/bin/sh
# Wraps rustc for our own crates: adds the counters that libFuzzer reads, and the checks of a debug build.
case " $* " in *" build_script_build "* | *" -vV "* | *" --print"*) exec "$@" ;; esac
exec "$@" -Copt-level=1 -Cdebug-assertions -Coverflow-checks -Cpasses=sancov-module \
  -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
  -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares
