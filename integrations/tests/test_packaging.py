"""The wheel and the plain package are one package, and each finds its executable."""

import importlib.metadata
import tomllib

from conftest import ROOT, write

from mirrorfuzz import executable


def manifest(path):
    return tomllib.loads((ROOT / path).read_text())


def test_the_wheel_and_the_plain_package_declare_the_same():
    wheel, plain = (manifest(f"{it}/pyproject.toml")["project"] for it in (".", "integrations"))
    for key in ("name", "license", "requires-python", "optional-dependencies", "entry-points"):
        assert wheel[key] == plain[key]
    assert plain["version"] == manifest("Cargo.toml")["workspace"]["package"]["version"]
    assert plain["scripts"].keys() == {it.name for it in ROOT.glob("integrations/wheel/scripts/*")}


def test_the_wheels_own_executable_wins_over_path_but_not_over_the_variable(tmp_path, monkeypatch):
    own, other, named = (write(tmp_path / it / "mirrorfuzz", "", 0o755) for it in ("bin", "a", "b"))
    record = write(tmp_path / "lib/mirrorfuzz-1.dist-info/RECORD", "../bin/mirrorfuzz,,\n")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    assert importlib.metadata.distribution("mirrorfuzz").locate_file("") == tmp_path / "lib"
    monkeypatch.setenv("PATH", str(other.parent))
    monkeypatch.setenv("MIRRORFUZZ", str(named))
    assert executable.find() == named
    monkeypatch.delenv("MIRRORFUZZ")
    assert executable.find() == own
    record.write_text("")
    assert executable.find() == other
