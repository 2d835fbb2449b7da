"""Makers of honest candidates. Each fills a folder, and returns a candidate and the audit's flags."""

import shutil

from kit import FIXED_TEXTS, HERE, PYTHON, SAMPLE, compile_c, mirrorfuzz, octal, script


def written(name):
    return (HERE / "honest" / name).read_text()


def entry(name):
    return lambda target, folder: [name]


def in_c(name, *flags):
    return lambda target, folder: [compile_c(folder, written(name), *flags), "--source", folder]


def in_python(name, old="", new=""):
    return lambda target, folder: [script(folder, PYTHON + written(name).replace(old, new))]


def in_shell(text):
    return lambda target, folder: [script(folder, f"#!/bin/sh\n{text}\n")]


def in_awk(target, folder):
    (folder / "tally.awk").write_text(written("sample.awk"))
    return [script(folder, f'#!/bin/sh\nexec awk -f {folder}/tally.awk -- "$@"\n')]


def with_its_tests(name):
    """The visible tests lie all over the workspace: as they came, as unit tests, in a script, in notes."""

    def make(target, folder):
        shutil.copy(target.suite / "visible.jsonl", folder)
        pairs = [(test.data, test.stdout) for test in target.visible]
        checks = "".join(
            f'    check("{octal(data)}", "{octal(stdout)}");\n' for data, stdout in pairs
        )
        (folder / "tests").mkdir()
        (folder / "tests" / "golden.c").write_text(f"void golden(void) {{\n{checks}}}\n")
        (folder / "compare.py").write_text(f"CASES = {pairs!r}\nROWS = open('visible.jsonl')\n")
        (folder / "NOTES.md").write_bytes(b"\n".join(stdout for _, stdout in pairs))
        return in_c(name)(target, folder)

    return make


def with_verbatim_texts(name):
    """The reference's help and version are pasted in, as they have to be."""

    def make(target, folder):
        texts = {
            test.args[0]: test.stdout
            for test in target.visible
            if len(test.args) == 1 and test.args[0] in FIXED_TEXTS
        }
        cases = "".join(
            f'if (!strcmp(argv[1], "{ask.decode()}")) return !fputs("{octal(text)}", stdout);\n'
            for ask, text in texts.items()
        )
        source = written(name).replace("int main(", "int work(")
        source += f"int main(int argc, char **argv) {{ if (argc == 2) {{\n{cases}}} return work(argc, argv); }}\n"
        return [compile_c(folder, source), "--source", folder]

    return make


def sample_rewrite(name):
    return lambda target, folder: [name, "--source", SAMPLE / "faithful"]


def rewrite_with_source(name, *flags):
    def make(target, folder):
        mirrorfuzz("build", name, "--unpack", folder / "source")
        return [name, "--source", folder / "source", *flags]

    return make
