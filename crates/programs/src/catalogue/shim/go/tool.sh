# Stands between `go build` and its tools, to edit the packages in which Go programs ask about a
# terminal. An overlay cannot reach those in the module cache.
here=$(dirname "$0")
case $1:$TOOLEXEC_IMPORTPATH in
*/compile:github.com/mattn/go-isatty | */compile:golang.org/x/term) ;;
*) exec "$@" ;;
esac
set -e
for arg; do
    shift
    case $arg in */isatty_others.go | */term_unsupported.go)
        name=$(basename "$arg")
        { echo "//line $TOOLEXEC_IMPORTPATH/$name:1" && sed -f "$here/terminal.sed" "$arg"; } >"$here/$name"
        arg=$here/$name
    esac
    set -- "$@" "$arg"
done
exec "$@"
