# Asks the host, where go-isatty and x/term would say that there is no terminal. The originals stay,
# under the name `_`.
s/^package .*/&; import "unsafe"/
s/^func IsTerminal(/func IsTerminal(fd uintptr) bool { return terminalSize(int(fd)) != nil }; func _(/
s/^func isTerminal(/func isTerminal(fd int) bool { return terminalSize(fd) != nil }; func _(/
s/^func getSize(.*{$/& if size := terminalSize(fd); size != nil { return int(size[1]), int(size[0]), nil }/
$a\
//go:wasmimport mirrorfuzz fd_terminal_size\
func hostTerminalSize(fd int32, rowsAndColumns unsafe.Pointer) uint32\
func terminalSize(fd int) *[2]uint16 {\
	size := new([2]uint16)\
	if hostTerminalSize(int32(fd), unsafe.Pointer(size)) != 0 { return nil }\
	return size\
}
