#!/usr/bin/env bash
# Usage: link.sh [TARGET]. Builds a target, by default `differential`, and prints its path.
#
# It links against the release build in ../target, where cargo-fuzz would compile and instrument all
# of wasmtime again. For the targets that test our own code, only our own crates are instrumented.
set -euo pipefail
cd "$(dirname "$0")"
name=${1:-differential}
source=fuzz_targets/$name.rs
wrapper=$PWD/instrument.sh
crates=(libfuzzer-sys)
case $name in
  differential) source=fuzz_targets/differential/main.rs wrapper= ;;
  rewriter | host) crates+=(wat wasm-smith) ;;
  readers | help) ;;
  *) echo "error: no target is called $name" >&2 && exit 2 ;;
esac

# Builds with these arguments, and prints `--extern NAME=PATH` for each library that a target names.
libraries() {
  cargo build --release --quiet --message-format=json-render-diagnostics "$@" |
    grep -oE '[^"]*/lib(mirrorfuzz(_[a-z]+)?|libfuzzer_sys|arbitrary|wat|wasm_smith)(-[0-9a-f]+)?\.rlib' |
    sed -E 's|.*/lib([a-z_]+)[-.][^/]*$|--extern=\1=&|'
}
ours=$(
  cd ..
  [ -z "$wrapper" ] || export RUSTC_WORKSPACE_WRAPPER=$wrapper
  libraries --lib | grep ^--extern=mirrorfuzz
)
root=$(sed -n 's/^--extern=mirrorfuzz=//p' <<< "$ours")
# A crate that both builds compile must not get one identity in both, or rustc takes either for the other.
theirs=$(RUSTFLAGS="${RUSTFLAGS:-} -Cmetadata=fuzz" libraries "${crates[@]/#/--package=}" --target-dir target)
IFS=$'\n' read -rd '' -a externs <<< "$ours"$'\n'"$theirs" || true
CARGO_MANIFEST_DIR=$PWD ${wrapper:+"$wrapper"} rustc --edition 2024 -Copt-level=3 -D warnings "$source" \
  --crate-name "$name" -L "dependency=$(dirname "$root")/deps" -L dependency=target/release/deps \
  "${externs[@]}" -o "target/$name"
echo "$PWD/target/$name"
