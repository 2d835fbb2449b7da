#!/bin/sh
# Rebuilds the sample's modules into the folder given, or else into built/, which is committed.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
out=${1:-$here/built}
mirrorfuzz=${MIRRORFUZZ:-mirrorfuzz}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$out" "$work/buggy"
cp -R "$here/faithful/Cargo.toml" "$here/faithful/Cargo.lock" "$here/faithful/src" "$work/buggy"
patch -s -p1 -d "$work/buggy" <"$here/buggy.patch"

build() {
    name=$(basename "$1").wasm
    "$mirrorfuzz" build --no-twin -o "$work/$name" --source "$@" >/dev/null
    mv "$work/$name" "$out/$name"
}

# Higher levels would inline most of the functions whose names reports show.
build "$here/reference" --opt-level 1
build "$here/lookup" --opt-level 1
build "$here/faithful"
build "$work/buggy"
