"""The tests need the catalogue's hexyl and jq, with their twins."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest

from mirrorfuzz import executable

ROOT = Path(__file__).resolve().parents[2]
if executable.bundled() is None:
    os.environ.setdefault("MIRRORFUZZ", str(ROOT / "target/release/mirrorfuzz"))
BINARY = str(executable.find())

# Ray then keeps to loopback, and reports to nobody.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))


def mirrorfuzz(*args, cwd=None):
    """A command's JSON."""
    command = [BINARY, "--json", "--quiet", *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def module_of(entry):
    """The file of a built catalogue entry. `build` could want a compiler, and CI hides Rust."""
    # This imports Ray, which must come after the variables above.
    from mirrorfuzz.cluster.node import cache_folder

    return cache_folder() / "catalogue" / entry / "module" / f"{entry}.wasm"


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


@pytest.fixture(scope="session")
def jq_suite(tmp_path_factory):
    suite = tmp_path_factory.mktemp("jq") / "suite"
    mirrorfuzz("mint", "jq", "-o", suite, "--seed", 1, "--runs", 300, "--tests", 60)
    return suite


def read_tests(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]
