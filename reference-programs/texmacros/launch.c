// Starts the pdftex in lib/ beside this program. pdfTeX looks for its settings and its format
// from argv[0], which must therefore be a path, and a program.toml can only give a name.
// It also adds \end, so that a file needs none and whatever a mutation appends to it still runs.

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char path[PATH_MAX + sizeof "lib/pdftex"] = "";
    if (argc < 1 || readlink("/proc/self/exe", path, PATH_MAX) < 0) {
        perror("/proc/self/exe");
        return 127;
    }
    strcpy(strrchr(path, '/') + 1, "lib/pdftex");
    // The loader and kpathsea expand these, so the folder's name may hold any character.
    setenv("LD_LIBRARY_PATH", "$ORIGIN", 1);
    setenv("TEXMFCNF", "$SELFAUTOLOC", 1);
    char *words[argc + 2];
    memcpy(words, argv, argc * sizeof *argv);
    words[0] = path;
    words[argc] = "\\end";
    words[argc + 1] = NULL;
    execv(path, words);
    perror(path);
    return 127;
}
