/* Prints what it sees of its surroundings, and changes some files. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void tell(const char *what, int result) {
    int cause = result < 0 ? errno : 0;
    fprintf(stderr, "%s: %d %s\n", what, cause, strerror(cause));
}

static void show(const unsigned char *bytes, int count) {
    for (int i = 0; i < count; i++) fprintf(stderr, "%02x%s", bytes[i], i + 1 < count ? "" : "\n");
}

int main(int count, char **args) {
    char text[4096];
    unsigned char bytes[11];
    fprintf(stderr, "time %lld\n", (long long)time(NULL));
    fprintf(stderr, "in %s\n", getcwd(text, sizeof text));
    gethostname(text, sizeof text);
    fprintf(stderr, "%d:%d on %s\n", getuid(), getgid(), text);
    show(bytes, getrandom(bytes, sizeof bytes, 0));
    show(bytes, getentropy(bytes, 3) + 3);
    int device = open("/dev/urandom", O_RDONLY);
    for (int i = 0; i < 2; i++) show(bytes, read(device, bytes, sizeof bytes));

    struct stat found;
    DIR *folder = opendir(".");
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || lstat(entry->d_name, &found)) continue;
        int links = S_ISREG(found.st_mode) ? found.st_nlink : 0;
        fprintf(stderr, "%s %o x%d %lld\n", entry->d_name, found.st_mode, links, (long long)found.st_mtime);
    }
    tell("missing", open("missing", O_RDONLY));
    fprintf(stderr, "%m\n");
    tell("secret", open("secret", O_RDONLY));
    tell("access", access("file", X_OK));
    tell("locked", mkdir("locked/new", 0777));
    tell("number", strtol("99999999999999999999", NULL, 10) ? -1 : 0);
    tell("full", write(open("/dev/full", O_WRONLY), "x", 1));
    tell("temporary", mkstemp(strcpy(text, "/tmp/worldXXXXXX")));
    tell("chmod", chmod("/var/tmp/work/file", 0751));
    umask(027);
    tell("create", creat("made", 0764));
    tell("mkdir", mkdir("folder/made", 0777));
    tell("link", link("made", "folder/same"));
    tell("chdir", chdir("link"));
    fprintf(stderr, "in %s\n", getcwd(text, sizeof text));
    fprintf(stderr, "%s\n", realpath("../../work/link/made", text));

    struct winsize size = {0};
    tell("size", ioctl(1, TIOCGWINSZ, &size));
    fstat(0, &found);
    fprintf(stderr, "%dx%d %d %d %o\n", size.ws_col, size.ws_row, isatty(0), isatty(1), found.st_mode & S_IFMT);
    tell("seek", lseek(0, 1, SEEK_SET));
    fprintf(stderr, "%d read\n", (int)fread(text, 1, sizeof text, stdin));
    if (count > 1) signal(SIGPIPE, SIG_IGN);
    tell("print", printf("hello\n"));
    tell("flush", fflush(stdout));
}
