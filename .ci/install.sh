#!/usr/bin/env bash
# Usage: install.sh git|package. Installs the last commit by that route, removes its source, and
# uses the binary with an empty cache, as a user who is not root.
set -euo pipefail
cd "$(dirname "$0")/.."

project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet . "$work/source"
# Sharing the folder of the other builds spares compiling the dependencies again.
target=$(realpath "${CARGO_TARGET_DIR:-target}")
install=(cargo install --quiet --root "$work" --target-dir "$target")
# What is checked is that nothing is missing, so our own crates need not be optimized again.
crates=$(cargo tree --workspace --depth 0 --prefix none | cut -d' ' -f1)
for crate in $crates; do install+=(--config "profile.release.package.$crate.opt-level=0"); done
case ${1:-} in
  git) "${install[@]}" --locked --git "file://$work/source" mirrorfuzz ;;
  package)
    (cd "$work/source" && cargo package --quiet --workspace --no-verify --target-dir "$work/packed")
    for crate in "$work"/packed/package/*.crate; do tar -xf "$crate" -C "$work/packed"; done
    # Our crates are in no registry. The lock file takes up these patches, and keeps all else.
    patches=()
    for crate in $crates; do
      folder=$(echo "$work/packed/$crate"-[0-9]*)
      [ "$crate" = mirrorfuzz ] || patches+=(--config "patch.crates-io.$crate.path='$folder'")
    done
    cd "$work"/packed/mirrorfuzz-[0-9]*
    cargo update --quiet --workspace "${patches[@]}"
    "${install[@]}" --locked --path . "${patches[@]}"
    cd "$work"
    ;;
  *) echo "usage: install.sh git|package" >&2 && exit 2 ;;
esac
rm -rf "$work/source" "$work/packed"
# Puts the optimized binary back in the shared folder.
(cd "$project" && cargo build --release --quiet)

mkdir "$work/home"
user=(env -u MIRRORFUZZ_CACHE -u XDG_CACHE_HOME -u CARGO_TARGET_DIR)
if [ "$(id -u)" = 0 ]; then
  # Root's own Rust may be out of another user's reach.
  mkdir "$work/rust"
  cp -R "$(rustc --print sysroot)"/{bin,lib} "$work/rust"
  chown -R 65534:65534 "$work"
  user=(setpriv --reuid 65534 --regid 65534 --clear-groups "${user[@]}" -u CARGO_HOME -u RUSTUP_HOME)
  user+=("HOME=$work/home" "PATH=$work/rust/bin:/usr/local/bin:/usr/bin:/bin")
else
  user+=("MIRRORFUZZ_CACHE=$work/home/cache")
fi
cd "$work/home"
"${user[@]}" "$work/bin/mirrorfuzz" --quiet demo > /dev/null
"${user[@]}" "$work/bin/mirrorfuzz" --quiet build hexyl --no-twin
printf 'Hi' | "${user[@]}" "$work/bin/mirrorfuzz" run hexyl -- --plain | grep '48 69'
