"""`mirrorfuzz-cluster`, on two nodes that share no folder with the driver or each other."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from conftest import ROOT, mirrorfuzz, module_of, write
from local_cluster import kill_worker_at, two_nodes

from mirrorfuzz.cluster import parcel
from mirrorfuzz.cluster.node import cache_folder
from mirrorfuzz.cluster.results import Results

DRIVER = Path(sys.executable).with_name("mirrorfuzz-cluster")
MINT = {"seed": 1, "runs": 300, "tests": 45}
# For each target: another real program, and arguments that make the reference half wrong.
TARGETS = {
    "hexyl": ("hexyl:native", ["--no-squeezing", "--plain", "--color=never"]),
    "jq": ("jq:native", ["--tab", "--sort-keys", "--compact-output"]),
    "sample": ("sample-buggy", ["--reverse", "--total", "--ignore-case"]),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The driver's folder."""
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def cluster(lab):
    with two_nodes(hidden=[lab, cache_folder()]) as cluster:
        yield cluster


def start_driver(cluster, plan, *flags):
    command = [DRIVER, plan, "-o", plan.with_suffix(""), "--address", cluster[0], "--json", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def statuses(driver, code=0):
    jobs = json.loads(driver.communicate()[0])["jobs"]
    assert driver.returncode == code, jobs
    return {job["name"]: (job["status"], job["message"]) for job in jobs}


def hand_in(folder, target):
    """Nine submissions, of every form."""
    sample = ROOT / "reference-programs/sample/built/reference.wasm"
    module = sample if target == "sample" else module_of(target)
    for number, argument in enumerate(TARGETS[target][1]):
        write(folder / f"near-{number}/program.toml", f'module = "m.wasm"\nargs = ["{argument}"]')
        shutil.copy(module, folder / f"near-{number}/m.wasm")
    shutil.make_archive(folder / "archive", "gztar", folder / "near-0")
    shutil.copy(module, folder / "module.wasm")
    write(folder / "python/main.py", "import sys\nsys.stdout.write(sys.stdin.read())\n")
    write(folder / "script", "#!/bin/sh\nexit 2\n", 0o755)
    write(folder / "empty/notes", "")
    write(folder / "slow/main.c", "int main(void) { return 0; }\n")
    write(folder / "slow/compile.sh", "sleep 1; cc main.c -o executable\n", 0o755)


def test_two_nodes_give_the_digests_of_one_process_though_a_worker_is_killed(cluster, lab):
    text = "[mint]\n" + "".join(f"{key} = {value}\n" for key, value in MINT.items())
    for target, (other, _) in TARGETS.items():
        hand_in(lab / target, target)
        text += (
            f'[targets.{target}]\noracle = "{target}"\nsubmissions = ["{target}/*", "{other}"]\n'
        )
    driver = start_driver(cluster, write(lab / "all.toml", text + "score = { shards = 2 }\n"))
    while not kill_worker_at("/slow\0", cluster[1]):
        assert driver.poll() is None, "no worker was killed"
        time.sleep(0.05)
    assert {status for status, _ in statuses(driver).values()} == {"done"}

    rates = set()
    for target, (other, _) in TARGETS.items():
        flags = [f"--{key}={value}" for key, value in MINT.items()]
        suite = lab / f"{target}-suite"
        digest = mirrorfuzz("mint", target, "-o", suite, *flags)["digest"]
        programs = [*(lab / target).iterdir(), Path(other)]
        assert len(programs) == len(list((lab / "all/scores" / target).iterdir())) == 10
        for program in programs:
            here = mirrorfuzz("score", suite, program, "--allow-empty")
            there = json.loads((lab / f"all/scores/{target}/{program.name}.json").read_text())
            assert there["suite"]["digest"] == digest
            assert there["candidate"]["digest"] == here["candidate"]["digest"]
            assert there["digest"] == here["digest"], program
            rates.add(here["passed"] / here["total"])
    assert {0, 1} < rates
    # Which submissions a node gets depends on how long it spends minting.
    handed_in = {path.name for path in (lab / "sample").iterdir()}
    for node in cluster[1]:
        received = {path.name for path in node.glob("cache/cluster/parcels/*/*")}
        assert received & handed_in, "a node scored nothing"


def test_a_run_resumes_and_replaces_a_result_only_when_forced(cluster, lab):
    script = write(lab / "mine", "#!/bin/sh\nexit 0\n", 0o755)
    plan = write(
        lab / "again.toml",
        '[targets.s]\noracle = "sample"\nmint = { runs = 300, tests = 90 }\n'
        'submissions = { m = ["sample-lookup", "mine"] }\naudit = true\nfuzz = { runs = 100 }\n',
    )
    driver = start_driver(cluster, plan)
    while not list(lab.glob("again/scores/s/m/*")):
        assert driver.poll() is None
        time.sleep(0.02)
    driver.kill()
    driver.communicate()
    resumed = statuses(start_driver(cluster, plan))
    assert resumed["suites/s"][0] == "kept" and len(resumed) == 7
    assert {status for status, _ in resumed.values()} == {"kept", "done"}
    assert "inputs/mine" in (lab / "again/findings/s/m/mine/findings.json").read_text()
    assert "verdict" in json.loads((lab / "again/audits/s/m/sample-lookup.json").read_text())
    assert mirrorfuzz("score", lab / "again/findings/s/m/mine", "sample")["solved"]

    result = lab / "again/scores/s/m/mine.json"
    before = result.read_text()
    script.write_text("#!/bin/sh\nexit 1\n")
    stale = statuses(start_driver(cluster, plan), code=3)
    assert "--force" in stale["scores/s/m/mine.json"][1] and result.read_text() == before
    forced = statuses(start_driver(cluster, plan, "--force"))
    redone = [name for name, (status, _) in forced.items() if status == "done"]
    assert redone == ["audits/s/m/mine.json", "findings/s/m/mine", "scores/s/m/mine.json"]
    assert result.read_text() != before
    assert (lab / "again/replaced/1/scores/s/m/mine.json").read_text() == before


def test_a_job_that_fails_names_its_cause_and_stops_only_what_needs_it(cluster, lab):
    write(lab / "crash", "#!/bin/sh\nkill -9 $$\n", 0o755)
    plan = write(
        lab / "faults.toml",
        '[mint]\nruns = 50\n[targets.good]\noracle = "sample"\n'
        '[targets.typo]\noracle = "sample"\nmint = { tests = 0 }\nsubmissions = "sample"\n'
        '[targets.crash]\noracle = "crash"\n',
    )
    ended = statuses(start_driver(cluster, plan, "--retries=1"), code=3)
    assert ended["suites/good"][0] == "done"
    assert ended["suites/typo"][0] == "failed" and "--tests" in ended["suites/typo"][1]
    assert ended["scores/typo/sample.json"] == ("skipped", "it needs suites/typo")
    assert ended["suites/crash"][1].startswith("after 2 tries: no test could be made")


def test_a_job_that_is_killed_for_memory_is_tried_only_as_often_as_asked(tmp_path):
    plan = write(tmp_path / "p.toml", '[targets.s]\noracle = "sample"\nmint = { time = "10m" }\n')
    # This cluster of one node takes itself to be short of memory from the start.
    short = {"RAY_memory_usage_threshold": "0.0001", "RAY_min_memory_free_bytes": "-1"}
    command = [DRIVER, plan, "-o", tmp_path / "out", "--address=local", "--json", "--retries=1"]
    driver = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | short)
    status, message = statuses(driver, code=3)["suites/s"]
    assert status == "failed" and message.startswith("after 2 tries") and "memory" in message


def test_a_stored_suite_is_private_and_replaces_nothing_for_good(tmp_path):
    made = write(tmp_path / "made/output/hidden.jsonl", "").parent
    with Results.open(tmp_path / "results") as results:
        for number in (1, 2):
            results.store("suites/s", "inputs", parcel.pack(made))
            write(results.path("suites/s/docs/notes.md"), str(number))
        kept = results.store("suites/s", "inputs", parcel.pack(made))
    assert (kept / "docs/notes.md").read_text() == "2"
    assert (tmp_path / "results/replaced/1/suites/s/docs/notes.md").read_text() == "1"
    assert results.path("suites/s").stat().st_mode & 0o077 == 0


def test_two_targets_are_minted_from_seeds_that_nobody_chose(cluster, lab):
    text = '[mint]\nruns = 50\n[targets.a]\noracle = "sample"\n[targets.b]\noracle = "sample"\n'
    ended = statuses(start_driver(cluster, write(lab / "seeds.toml", text)))
    manifests = [tomllib.loads(it.read_text()) for it in lab.glob("seeds/suites/*/suite.toml")]
    seeds = {manifest["minting"]["seed"] for manifest in manifests}
    assert len(seeds) == 2 and all(int(seed) > 2**64 and seed not in str(ended) for seed in seeds)
