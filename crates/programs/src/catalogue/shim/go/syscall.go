// What package syscall gains from the calls that mirrorfuzz's host adds to WASI. See edits.toml.

package syscall

import "unsafe"

const (
	currentFolder   = 3 // The descriptor on which the host keeps it.
	userID          = @USER_ID@
	symlinkNoFollow = 0x100
)

//go:wasmimport mirrorfuzz fd_chmod
func host_fd_chmod(fd int32, mode uint32) Errno

//go:wasmimport mirrorfuzz getcwd
//go:noescape
func host_getcwd(buffer unsafe.Pointer, room uint32, length unsafe.Pointer) Errno

//go:wasmimport mirrorfuzz next_mode
func host_next_mode(mode uint32) Errno

//go:wasmimport mirrorfuzz path_chdir
//go:noescape
func host_path_chdir(fd int32, path unsafe.Pointer, length uint32) Errno

//go:wasmimport mirrorfuzz path_chmod
//go:noescape
func host_path_chmod(fd int32, lookup uint32, path unsafe.Pointer, length uint32, mode uint32) Errno

//go:wasmimport mirrorfuzz umask
//go:noescape
func host_umask(mask uint32, before unsafe.Pointer) Errno

var linuxErrors = [...]uint8{0, @ERROR_NUMBERS@}

// LinuxErrno gives Linux's number for one of WASI's errors.
func LinuxErrno(wasi Errno) Errno {
	if int(wasi) < len(linuxErrors) {
		return Errno(linuxErrors[wasi])
	}
	return wasi
}

// NextMode gives the mode of the file or folder that is about to be made.
func NextMode(mode uint32) { host_next_mode(mode) }

// FillMode takes the mode from the padding after the type, where the host has put it.
func (st *Stat_t) FillMode() {
	st.Mode = int(*(*uint32)(unsafe.Add(unsafe.Pointer(&st.Filetype), 4)))
	st.Uid, st.Gid = userID, userID
}

func setDefaultMode(st *Stat_t) { st.FillMode() }

func Fchmodat(dirfd int, path string, mode uint32, flags int) error {
	lookup := uint32(LOOKUP_SYMLINK_FOLLOW)
	if flags&symlinkNoFollow != 0 {
		lookup = 0
	}
	text := unsafe.Pointer(unsafe.StringData(path))
	return errnoErr(host_path_chmod(int32(dirfd), lookup, text, uint32(len(path)), mode))
}

func Chmod(path string, mode uint32) error { return Fchmodat(currentFolder, path, mode, 0) }
func Fchmod(fd int, mode uint32) error     { return errnoErr(host_fd_chmod(int32(fd), mode)) }

func Umask(mask int) int {
	var before uint32
	host_umask(uint32(mask), unsafe.Pointer(&before))
	return int(before)
}

func Chdir(path string) error {
	text := unsafe.Pointer(unsafe.StringData(path))
	return errnoErr(host_path_chdir(currentFolder, text, uint32(len(path))))
}

func Getwd() (string, error) {
	var path [4096]byte
	var length uint32
	errno := host_getcwd(unsafe.Pointer(&path), uint32(len(path)), unsafe.Pointer(&length))
	return string(path[:length]), errnoErr(errno)
}

func keepOwner(found error, uid, gid int) error {
	if found == nil && (uid != userID && uid != -1 || gid != userID && gid != -1) {
		return EPERM
	}
	return found
}

func Chown(path string, uid, gid int) error  { return keepOwner(Stat(path, new(Stat_t)), uid, gid) }
func Lchown(path string, uid, gid int) error { return keepOwner(Lstat(path, new(Stat_t)), uid, gid) }
func Fchown(fd int, uid, gid int) error      { return keepOwner(Fstat(fd, new(Stat_t)), uid, gid) }

func Getuid() int               { return userID }
func Geteuid() int              { return userID }
func Getgid() int               { return userID }
func Getegid() int              { return userID }
func Getgroups() ([]int, error) { return nil, nil }
