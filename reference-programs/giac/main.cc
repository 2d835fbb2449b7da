// Evaluates a program with libgiac, and prints the results as Giac's own command does for a file.
// That command also logs timings, the locale and the number of cores, and needs X11 and OpenGL.

#include <giac/config.h>
#include <giac/gen.h>
#include <giac/prog.h>
#include <giac/sym2poly.h>

#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>

static int run(int argc, char **argv) {
    if (argc > 2) {
        std::fputs("Usage: giac [FILE | PROGRAM]\n", stderr);
        return 2;
    }
    std::stringstream text;
    if (argc == 1) {
        text << std::cin.rdbuf();
    } else if (std::ifstream file{argv[1]}) {
        text << file.rdbuf();
    } else {
        text << argv[1];
    }
    text.clear();
    if (text.str().find_first_not_of(" \t\r\n") == std::string::npos) return 0;

    // Most of the library's log goes through the context, and the rest straight to the streams.
    std::ostream nowhere(nullptr);
    for (std::ostream *stream : {&std::cout, &std::cerr, &std::clog}) stream->rdbuf(nullptr);
    giac::context *session = new giac::context;
    giac::logptr(&nowhere, session);
    giac::threads = 1;
    giac::secure_run = true;

    giac::vecteur statements;
    giac::readargs_from_stream(text, statements, session);
    if (int line = giac::first_error_line(session)) {
        std::fprintf(stderr, "giac: syntax error on line %d\n", line);
        return 1;
    }
    for (size_t at = 0; at < statements.size(); at++) {
        giac::gen value = giac::protecteval(statements[at], giac::eval_level(session), session);
        std::printf("%s%s\n", value.print(session).c_str(), at + 1 < statements.size() ? "," : "");
    }
    return 0;
}

int main(int argc, char **argv) {
    int code = 1;
    try {
        code = run(argc, argv);
    } catch (const std::exception &) {
        std::fputs("giac: the program cannot be evaluated\n", stderr);
    }
    // Freeing the library's tables would take longer than most programs do.
    std::_Exit(std::fflush(stdout) == 0 ? code : 1);
}
