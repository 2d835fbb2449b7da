# Stands before a compiler in a build that was written for another one. Usage: cope.sh COMPILER ARGS…
#
# MF_TARGET   `module` or `native`
# MF_LENIENT  set while compiling a program that will be compared with its twin
# MF_SKIP     set to leave out each file that does not compile
# MF_HELPERS  a folder of native programs, which a native build fills and a module's build takes from
compiler=$1
shift
out=a.out makes=program previous=
for arg; do
    shift
    [ "$previous" != -o ] || out=$arg
    previous=$arg
    case $arg in
    -c | -S | -E | -M | -MM | -fsyntax-only | --version | -dump* | -print-*) makes=other ;;
    -shared | -dynamiclib) [ $makes = other ] || makes=library ;;
    esac
    if [ "$MF_TARGET" = module ]; then
        # These are about ELF, threads or some processor.
        case $arg in
        -Wl,--wrap* | -Wl,--version | -Wl,-v) ;;
        -Wl,* | -pthread | -rdynamic | -static* | -s | -pie | -f[Pp][Ii][CcEe] | -flto* | -fcommon) continue ;;
        -m64 | -march=* | -mtune=* | -fstack-* | -fcf-protection*) continue ;;
        esac
    fi
    set -- "$@" "$arg"
done
helper=$MF_HELPERS/${out##*/}

# What compilers took until lately, and old programs rely on.
old="-Wno-implicit-int -Wno-int-conversion -Wno-incompatible-pointer-types -Wno-return-mismatch -Wno-register"
[ -z "$MF_LENIENT" ] || old="$old -Wno-implicit-function-declaration"

if [ "$MF_TARGET" = native ]; then
    [ -z "$MF_LENIENT" ] || set -- -fcommon $old "$@"
    "$compiler" "$@" || exit
    [ $makes != program ] || [ -z "$MF_HELPERS" ] || cp "$out" "$helper"
elif [ $makes = library ]; then
    # A module links no shared library, but the build must find that it made one.
    echo '!<arch>' > "$out"
elif [ $makes = program ] && [ -n "$MF_HELPERS" ] && [ -f "$helper" ]; then
    cp "$helper" "$out"
elif [ -n "$MF_LENIENT" ]; then
    # A call of a function that WASI lacks then traps, which keeps its case out of a suite.
    set -- $old -Dunix -D__unix__ -include "${0%/*}/cope.h" -Wl,--warn-unresolved-symbols "$@" \
        -idirafter "${0%/*}/include"
    "$compiler" "$@" && exit
    # A file that knows only a few systems may take any other for Windows.
    [ "${out%.o}" = "$out" ] || ! "$compiler" -Dlinux -D__linux__ "$@" 2>/dev/null || exit 0
    [ -n "$MF_SKIP" ] && [ "${out%.o}" != "$out" ] || exit 1
    exec "$compiler" -x c -c /dev/null -o "$out"
else
    exec "$compiler" $old "$@"
fi
