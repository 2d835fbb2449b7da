// The module's initializer: starts the runtime and the standard library, and pauses before the
// arguments are read. Other packages wait, since any of them might look at os.Args. See warm.toml.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"internal/stringslite"
	"unsafe"
)

// The folders at the top of the standard library, and those of its packages that read os.Args as
// they start, or import one that does.
const (
	library = " LIBRARY_FOLDERS "
	waiting = " flag testing net/http/httptest internal/fuzz internal/testenv "
)

var (
	isWarming bool
	osArgs    *[]string
)

// Calling this starts the runtime, and there is nothing more to do once that has paused.
//
//go:wasmexport mirrorfuzz_warm
//go:nosplit
func warm() {}

//go:linkname os_runtime_keepArgs os.runtime_keepArgs
func os_runtime_keepArgs(args *[]string) { osArgs = args }

func initLibraryAndPause() {
	if !isWarming {
		return
	}
	for _, task := range firstmoduledata.inittasks {
		functions := add(unsafe.Pointer(task), 8)
		first := *(*func())(unsafe.Pointer(&functions))
		path := funcpkgpath(findfunc(abi.FuncPCABIInternal(first)))
		top, _, _ := stringslite.Cut(path, "/")
		if lists(library, top) && !lists(waiting, top) && !lists(waiting, path) {
			doInit1(task)
		}
	}
	pauseUntilStart()
	readArgs()
	if osArgs != nil {
		*osArgs = os_runtime_args()
	}
}

func lists(list, word string) bool { return stringslite.Index(list, " "+word+" ") >= 0 }

//go:noinline
func pauseUntilStart() { pause(sys.GetCallerSP() - 16) }
