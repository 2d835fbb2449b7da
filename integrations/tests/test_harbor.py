"""`export --format harbor`, as Harbor's own models read it."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from conftest import mirrorfuzz, module_of
from harbor.models.task.config import TaskConfig
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition
from harbor.models.verifier.result import VerifierResult


@pytest.fixture(scope="module")
def exported(jq_suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbor") / "jq"
    mirrorfuzz("export", jq_suite, "--format", "harbor", "--oracle", "jq", "-o", folder)
    return folder


def test_harbor_reads_a_task_with_a_verifier_of_its_own(exported):
    assert Task.is_valid_dir(exported)
    task = Task(exported)
    assert task.instruction.startswith("# Rewrite `jq`")
    verifier = resolve_verifier_environment_definition(task.config, task.paths)
    assert verifier.bundled_tests and verifier.directory == exported / "tests"
    work, log = task.config.artifacts
    assert (work, log.service) == ("/app/work", "reference")


def test_harbor_knows_every_key_of_the_manifest(exported):
    written = tomllib.loads((exported / "task.toml").read_text())
    assert written.keys() <= TaskConfig.model_fields.keys()
    read = Task(exported).config
    for table in ("agent", "environment", "verifier"):
        assert written[table].keys() <= type(getattr(read, table)).model_fields.keys()


def test_the_verifier_writes_rewards_that_harbor_takes(exported, tmp_path):
    def rewards():
        env = {"MIRRORFUZZ_WORK": str(tmp_path / "work"), "MIRRORFUZZ_LOGS": str(tmp_path)}
        subprocess.run([exported / "tests/test.sh"], env=os.environ | env, check=True)
        return VerifierResult(rewards=json.loads((tmp_path / "reward.json").read_text())).rewards

    assert rewards() == {"reward": 0, "pass_rate": 0}
    (tmp_path / "work").mkdir()
    shutil.copy(module_of("jq"), tmp_path / "work/executable")
    assert rewards() == {"reward": 1, "pass_rate": 1}
