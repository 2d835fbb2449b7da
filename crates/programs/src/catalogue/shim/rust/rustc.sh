# Stands between Cargo and rustc. A crate that has a script NAME.sed beside this file is compiled for
# WASI from a copy that the script has edited.
crate= out= target= previous=
for arg; do
    case $previous in
    --crate-name) crate=$arg ;;
    --out-dir) out=$arg ;;
    --target) target=$arg ;;
    esac
    previous=$arg
done
script=$(dirname "$0")/$crate.sed
[ "$target" = wasm32-wasip1 ] && [ -f "$script" ] || exec "$@"

set -e
package=$CARGO_PKG_NAME-$CARGO_PKG_VERSION
copy=$out/edited/$package
rm -rf "$copy"
mkdir -p "$copy"
cp -R "$CARGO_MANIFEST_DIR/." "$copy"
chmod -R u+w "$copy"
# A script may read in a file that lies beside it.
(cd "$(dirname "$0")" && find "$copy" -name '*.rs' -exec sed -i.old -f "$crate.sed" {} +)
# Cargo would take a new file for one that changed during the build, and compile it again next time.
find "$copy" -type f -exec touch -t 200001010000 {} +
for arg; do
    shift
    case $arg in "$CARGO_MANIFEST_DIR"/*.rs) arg=$copy${arg#"$CARGO_MANIFEST_DIR"} ;; esac
    set -- "$@" "$arg"
done
exec "$@" "--remap-path-prefix=$copy=/cargo/registry/src/edited/$package"
