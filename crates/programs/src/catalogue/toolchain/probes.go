// The runtime of a Go program's probed copy, which joins the package syscall so that it starts before
// any other looks at its streams. It speaks as probes.c does. Go cannot fork, so it is itself the one case.

package syscall

import (
	"internal/runtime/exithook"
	"unsafe"
)

const (
	probeLongest      = 64
	probePairsPerSite = 8
)

const (
	probeIntegers = iota
	probeStrings
)

var probeShared *struct {
	hitBytes, logBytes           uint32
	comparisons                  uint64
	forks, logs, args, variables uint32
	mostComparisons, fileLimit   uint64
	patchAt                      int64
	patchLength                  uint64
	patch                        [16]byte
	strings                      [4<<20 - 80]byte
	log                          [4 << 20]byte
	hits                         [1 << 24]uint32
}

// The linker puts these around the counters.
//
//go:linkname probeFirst internal/fuzz._counters
var probeFirst [0]byte

//go:linkname probeEnd internal/fuzz._ecounters
var probeEnd [0]byte

var (
	probesLeft int64 = 1<<63 - 1
	probesLog  bool
	probeSeen  [1 << 17]uint8
	probePairs [1 << 16]uint8
)

func probeCounters() []byte {
	first := unsafe.Pointer(&probeFirst)
	return unsafe.Slice((*byte)(first), uintptr(unsafe.Pointer(&probeEnd))-uintptr(first))
}

func probeMust(err error) {
	if err != nil {
		Exit(1)
	}
}

func init() {
	if _, isSet := Getenv("MIRRORFUZZ_PROBES"); !isSet {
		return
	}
	Unsetenv("MIRRORFUZZ_PROBES")
	address, err := mmap(0, unsafe.Sizeof(*probeShared), PROT_READ|PROT_WRITE, MAP_SHARED, 1, 0)
	probeMust(err)
	*(*uintptr)(unsafe.Pointer(&probeShared)) = address
	_, err = Write(0, []byte{0})
	probeMust(err)

	control := make([]byte, CmsgSpace(3*4))
	_, _, _, _, err = Recvmsg(0, []byte{0}, control, 0)
	probeMust(err)
	messages, err := ParseSocketControlMessage(control)
	probeMust(err)
	streams, err := ParseUnixRights(&messages[0])
	probeMust(err)
	for number, stream := range streams {
		probeMust(Dup3(stream, number, 0))
		Close(stream)
	}
	Setrlimit(RLIMIT_FSIZE, &Rlimit{probeShared.fileLimit, probeShared.fileLimit})
	if length := uintptr(probeShared.patchLength); length > 0 {
		place := unsafe.Add(unsafe.Pointer(&probeFirst), probeShared.patchAt)
		before := uintptr(place) % uintptr(Getpagesize())
		pages := unsafe.Slice((*byte)(unsafe.Add(place, -int(before))), before+length)
		probeMust(Mprotect(pages, PROT_READ|PROT_WRITE|PROT_EXEC))
		copy(pages[before:], probeShared.patch[:])
	}
	probesLeft, probesLog = int64(probeShared.mostComparisons), probeShared.logs != 0
	exithook.Add(exithook.Hook{F: probeReport, RunOnFailure: true})
}

func probeReport() {
	found := 0
	for edge, count := range probeCounters() {
		if count != 0 && edge < len(probeShared.hits) {
			probeShared.hits[found] = uint32(edge)<<8 | uint32(count)
			found++
		}
	}
	probeShared.hitBytes = uint32(found * 4)
	probeShared.comparisons = probeShared.mostComparisons - uint64(probesLeft)
}

func probeIsLogged() bool {
	if probesLeft--; probesLeft < 0 {
		probeReport()
		Exit(1)
	}
	return probesLog
}

func probeMixed(a, b uint64) uint64 { return (a*31 + b) * 0x9e3779b97f4a7c15 }

func probeNote(kind byte, hash uint64, a, b string) bool {
	seen, bit := &probeSeen[hash>>47], uint8(1)<<(hash>>44&7)
	at, length := int(probeShared.logBytes), 3+len(a)+len(b)
	if *seen&bit != 0 || at+length > len(probeShared.log) {
		return false
	}
	*seen |= bit
	probeShared.logBytes = uint32(at + length)
	record := append(probeShared.log[at:at], kind, byte(len(a)), byte(len(b)))
	_ = append(append(record, a...), b...)
	return true
}

func probeCompare(a, b int64, site uint) {
	if probeIsLogged() {
		probeNoteIntegers(a, b, site)
	}
}

func probeNoteIntegers(a, b int64, site uint) {
	pairs := &probePairs[probeMixed(0, uint64(site))>>48]
	bytes := func(value *int64) string { return unsafe.String((*byte)(unsafe.Pointer(value)), 8) }
	if *pairs < probePairsPerSite && a != b && b != 0 &&
		probeNote(probeIntegers, probeMixed(uint64(a), uint64(b)), bytes(&a), bytes(&b)) {
		*pairs++
	}
}

//go:linkname probeStrCmp runtime.libfuzzerHookStrCmp
func probeStrCmp(a, b string, _ uint) {
	if !probeIsLogged() || a == b {
		return
	}
	a, b = a[:min(len(a), probeLongest)], b[:min(len(b), probeLongest)]
	hash := uint64(len(a))
	for _, text := range [2]string{a, b} {
		for at := range len(text) {
			hash = probeMixed(hash^hash>>32, uint64(text[at]))
		}
	}
	probeNote(probeStrings, hash, a, b)
}

//go:linkname probeEqualFold runtime.libfuzzerHookEqualFold
func probeEqualFold(a, b string, site uint) { probeStrCmp(a, b, site) }

//go:linkname probeCmp1 runtime.libfuzzerTraceCmp1
func probeCmp1(a, b uint8, site uint) { probeCompare(int64(a), int64(b), site) }

//go:linkname probeConstCmp1 runtime.libfuzzerTraceConstCmp1
func probeConstCmp1(constant, a uint8, site uint) { probeCompare(int64(a), int64(constant), site) }

//go:linkname probeCmp2 runtime.libfuzzerTraceCmp2
func probeCmp2(a, b uint16, site uint) { probeCompare(int64(a), int64(b), site) }

//go:linkname probeConstCmp2 runtime.libfuzzerTraceConstCmp2
func probeConstCmp2(constant, a uint16, site uint) { probeCompare(int64(a), int64(constant), site) }

//go:linkname probeCmp4 runtime.libfuzzerTraceCmp4
func probeCmp4(a, b int32, site uint) { probeCompare(int64(a), int64(b), site) }

//go:linkname probeConstCmp4 runtime.libfuzzerTraceConstCmp4
func probeConstCmp4(constant, a int32, site uint) { probeCompare(int64(a), int64(constant), site) }

//go:linkname probeCmp8 runtime.libfuzzerTraceCmp8
func probeCmp8(a, b int64, site uint) { probeCompare(int64(a), int64(b), site) }

//go:linkname probeConstCmp8 runtime.libfuzzerTraceConstCmp8
func probeConstCmp8(constant, a int64, site uint) { probeCompare(int64(a), int64(constant), site) }
