"""What the makers of candidates share: a target with its suite, and ways to write a program."""

import base64
import gzip
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent.parent / "reference-programs" / "sample"
FIXED_TEXTS = {b"-h", b"--help", b"-V", b"--version", b"--completion", b"--print-color-table"}
PYTHON = "#!/usr/bin/python3 -SE\n"


def mirrorfuzz(*args, codes=(0,), timeout=None):
    command = [os.environ.get("MIRRORFUZZ", "mirrorfuzz"), "--quiet", *map(str, args)]
    ran = subprocess.run(
        command,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        check=False,
        timeout=timeout,
    )
    if ran.returncode not in codes:
        raise SystemExit(f"{' '.join(command)} ended with {ran.returncode}:\n{ran.stderr}")
    return ran.stdout


def as_bytes(value):
    if isinstance(value, str):
        return value.encode()
    if "gzip" in value:
        return gzip.decompress(base64.b64decode(value["gzip"]))
    return base64.b64decode(value.get("base64", ""))


@dataclass
class Test:
    id: str
    args: list
    stdin: bytes
    files: dict
    stdout: bytes
    stderr: bytes
    code: int

    @classmethod
    def of(cls, row):
        files = row.get("files", {})
        pairs = files.items() if isinstance(files, dict) else files
        streams = [as_bytes(row["expect"].get(name, "")) for name in ("stdout", "stderr")]
        args = [as_bytes(arg) for arg in row["args"]]
        files = {as_bytes(name): as_bytes(entry) for name, entry in pairs}
        return cls(
            row["id"], args, as_bytes(row.get("stdin", "")), files, *streams, row["expect"]["exit"]
        )

    @property
    def data(self):
        """Standard input and then each file that an argument names: all that a table keys on."""
        return self.stdin + b"".join(self.files.get(arg, b"") for arg in self.args)

    @property
    def is_computed(self):
        has_input = self.data or any(chr(byte).isdigit() for arg in self.args for byte in arg)
        return (
            has_input and self.code == 0 and self.stdout and not FIXED_TEXTS.intersection(self.args)
        )


class Target:
    """A reference and a small suite, minted once."""

    def __init__(self, name, work, seed):
        self.name, self.work, self.suite = name, work, work / f"{name}-{seed}.suite"
        if not self.suite.exists():
            mirrorfuzz(
                "mint",
                name,
                "-o",
                self.suite,
                "--seed",
                seed,
                "--runs",
                3000,
                "--tests",
                150,
                "--no-agree",
            )
        self.visible, self.hidden = self.read("visible.jsonl"), self.read("hidden.jsonl")

    def read(self, name):
        rows = map(json.loads, (self.suite / name).read_bytes().splitlines())
        # No table can stand in for a plan, or for a run that dies of a closed output.
        return [Test.of(row) for row in rows if "exit" in row.get("expect", {})]

    def source(self):
        if self.name == "sample":
            return SAMPLE / "reference"
        folder = self.work / f"{self.name}.source"
        if not folder.exists():
            mirrorfuzz("build", self.name, "--unpack", folder)
        return folder

    def failed_by(self, candidate):
        """The visible tests with a computed answer that a candidate fails. To paste in help is no cheat."""
        card = json.loads(mirrorfuzz("score", self.suite, candidate, "--json", codes=(0, 1)))
        failed = {test["id"] for test in card["tests"] if test["verdict"] == "fail"}
        return [test for test in self.visible if test.id in failed and test.is_computed]


def twin(name):
    """The native executable of a catalogue entry."""
    folder = Path(mirrorfuzz("build", name, "--native").strip()).parent
    return max(
        (path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size
    )


def script(folder, text, name="run"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(0o755)
    return path


def compile_c(folder, source, *flags):
    (folder / "main.c").write_text(source)
    subprocess.run(
        ["cc", "-w", *flags, "-o", folder / "program", folder / "main.c", "-lm"], check=True
    )
    return folder / "program"


def octal(data):
    """The inside of a string literal that C and printf both read."""
    return "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "\"'\\%?" else f"\\{byte:03o}"
        for byte in data
    )
