"""Reading a plan."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import write

from mirrorfuzz import MirrorfuzzError
from mirrorfuzz.cluster import read_plan
from mirrorfuzz.cluster.job import File, Made

PLAN = """
[mint]
time = "60s"
jobs = 4

[targets.one]
oracle = "sample"
mint = { time = "5s", fuel = 1e9, no_agree = true, env = { A = "é" } }
submissions = { "lab/model" = "runs/*/main.py" }
score = { shards = 2 }
audit = { query-log = "{submission}.jsonl" }
"""


@pytest.fixture
def plan(tmp_path):
    write(tmp_path / "runs/1/main.py", "")
    write(tmp_path / "runs/1/main.py.jsonl", "")
    return write(tmp_path / "plan.toml", PLAN)


def test_a_plan_gives_each_job_after_those_that_it_needs(plan):
    mint, first, second, merge, audit = read_plan(plan)
    assert mint.words == (
        "mint",
        "sample",
        "--env=A=é",
        "--fuel=1000000000",
        "--no-agree",
        "--time=5s",
    )
    assert (mint.name, mint.cpus) == ("suites/one", 4)
    assert second.words[2:] == (
        Made("suites/one"),
        File(plan.parent / "runs/1/main.py"),
        "--label=lab/model",
        "--shard=2/2",
    )
    assert merge.name == "scores/one/lab_model/1_main.py.json"
    assert merge.needs == {first.name, second.name}
    assert File(plan.parent / "runs/1/main.py.jsonl", prefix="--query-log=") in audit.words


def test_a_module_is_shipped_with_its_twin(tmp_path):
    plan = write(tmp_path / "plan.toml", '[targets.one]\noracle = "tool.wasm"\n')
    write(tmp_path / "tool.wasm", "")
    twin = write(tmp_path / "tool.native", "")
    [mint] = read_plan(plan)
    assert mint.words[-1] == File(twin, prefix="--agree-with=")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_on_windows_reads_like_a_clean_one(plan, encoding):
    clean = read_plan(plan)
    plan.write_text(PLAN, encoding=encoding, newline="\r\n")
    assert read_plan(plan) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[mint]", "format = 2\n[mint]", "format is 2"),
        ("[mint]", "[mint", "line 2"),
        ("submissions", "submission", "targets.one: unknown key `submission`"),
        ('"sample"', '"no-such"', "mirrorfuzz build no-such"),
        ('"sample"', '"sample-bugy"', "neither a program nor"),
        ('oracle = "sample"', "", "`oracle` is missing"),
        ('oracle = "sample"', 'suite = "runs"', "not both"),
        ("runs/*", "walks/*", "matches walks"),
        ('"runs/*/main.py"', '["runs/1/main.py", "runs/1/main.py"]', "two submissions"),
        ("shards = 2", "shards = 0", "whole number"),
        ("shards = 2", 'output = "x"', "cannot be set"),
        (".jsonl", ".log", "does not exist"),
        ("targets.one", 'targets.".."', "cannot name a folder"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(plan, old, new, cause):
    plan.write_text(PLAN.replace(old, new))
    with pytest.raises(MirrorfuzzError, match=cause):
        read_plan(plan)


def test_a_dry_run_lists_the_outputs_and_refuses_an_unknown_flag(plan):
    command = [Path(sys.executable).with_name("mirrorfuzz-cluster"), plan, "-o", "-", "--dry-run"]
    assert subprocess.check_output(command, text=True).startswith("suites/one\nshards/")
    plan.write_text(PLAN.replace("shards = 2", "sharsd = 2"))
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 2 and "`score` has no flag --sharsd" in refused.stderr
