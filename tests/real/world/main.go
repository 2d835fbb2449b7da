// Prints what it sees of its surroundings, and changes some files.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func tell(values ...any) { fmt.Fprintln(os.Stderr, values...) }

func main() {
	tell("time", time.Now().Unix())
	tell(os.Getwd())
	host, _ := os.Hostname()
	tell(os.Getuid(), os.Getgid(), host, os.TempDir())
	bytes := make([]byte, 11)
	rand.Read(bytes)
	tell(bytes)
	device, _ := os.Open("/dev/urandom")
	io.ReadFull(device, bytes)
	tell(bytes)
	folder, _ := os.Open(".")
	entries, _ := folder.Readdir(0)
	for _, entry := range entries {
		tell(entry.Name(), entry.Mode())
	}
	for _, path := range []string{"missing", "secret", "", "file/..", "folder"} {
		_, err := os.ReadFile(path)
		var number syscall.Errno
		errors.As(err, &number)
		tell(err, int(number), os.IsNotExist(err))
	}
	tell(os.Mkdir("locked/new", 0o777))
	temporary, err := os.MkdirTemp("", "world")
	tell(err, os.WriteFile(temporary+"/a", nil, 0o600), os.RemoveAll(temporary))
	tell(os.Chmod("/var/tmp/work/file", 0o751), os.WriteFile("made", nil, 0o766))
	tell(os.Mkdir("folder/made", 0o700), os.Chdir("link"))
	tell(os.Getwd())
	for _, stream := range []*os.File{os.Stdin, os.Stdout} {
		found, _ := stream.Stat()
		tell(found.Mode().Type())
	}
	tell(io.ReadAll(os.Stdin))
	if len(os.Args) > 1 {
		signal.Ignore(syscall.SIGPIPE)
	}
	tell(fmt.Println("hello"))
}
