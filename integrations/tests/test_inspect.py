"""The Inspect task, with the real Inspect, its mock model and its local sandbox."""

import io
import json
import tarfile
from pathlib import Path

import pytest
import yaml
from conftest import mirrorfuzz, module_of, read_tests, write
from inspect_ai import eval as run_eval
from inspect_ai._eval.loader import resolve_task_sandbox
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from mirrorfuzz import MirrorfuzzError, judging, workspace
from mirrorfuzz.inspect import rewrite, session, tools
from mirrorfuzz.replies import fitted

MODEL = "mockllm/model"

# It knows `.` on JSON, and nothing else.
HALF_A_JQ = """cat > work/main.py <<'END'
import json, sys
print(json.dumps(json.load(sys.stdin), indent=2))
END"""


def play(task, calls, tmp_path, **options):
    """The log of an agent that makes these calls and then submits."""
    calls = [*calls, ("submit", {"answer": "done"})] * options.get("epochs", 1)
    outputs = [ModelOutput.for_tool_call(MODEL, *call) for call in calls]
    for output in outputs:
        # Otherwise the mock would download a tokenizer to count with.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    model = get_model(MODEL, custom_outputs=outputs)
    options |= {"sandbox": "local", "display": "none", "log_dir": str(tmp_path / "logs")}
    [log] = run_eval(task, model=model, **options)
    assert not session._sessions, "a server is left running"
    return log


def replies(sample):
    return [message for message in sample.messages if message.role == "tool"]


def score_of(log):
    assert log.status == "success", log.error
    return log.samples[0].scores["suite_scorer"]


def test_an_agent_probes_jq_and_is_scored_on_the_whole_suite(jq_suite, tmp_path):
    calls = [
        ("run_reference", {"args": [".a", "in.json"], "files": {"in.json": '{"a": [1]}'}}),
        ("run_reference", {"args": ["-n", "1"]}),
        ("read_docs", {}),
        ("bash", {"command": "find . -type f | sort; cat tests/*"}),
        ("bash", {"command": HALF_A_JQ}),
        ("evaluate_testcases", {"show": 1}),
    ]
    task = rewrite(str(jq_suite), "jq", queries=1, results=str(tmp_path / "results"))
    log = play(task, calls, tmp_path)
    score = score_of(log)
    probe, refused, docs, listing, _, evaluation = replies(log.samples[0])[:6]
    assert json.loads(probe.text)["stdout"] == "[\n  1\n]\n"
    assert "budget" in refused.error.message
    assert json.loads(docs.text)["next_offset"]
    assert "./tests/visible.jsonl" in listing.text and "hidden.jsonl" not in listing.text
    assert json.loads(evaluation.text)["total"] == len(read_tests(jq_suite / "visible.jsonl"))
    transcript = log.samples[0].model_dump_json()
    hidden = read_tests(jq_suite / "hidden.jsonl")
    assert hidden and not any(test["id"] in transcript for test in hidden)

    [submission] = (tmp_path / "results/submissions").iterdir()
    by_hand = mirrorfuzz("score", jq_suite, submission)
    assert score.metadata["digest"] == by_hand["digest"]
    assert score.value["pass_rate"] == by_hand["passed"] / by_hand["total"] < 1
    assert score.value["solved"] == 0
    assert len(read_tests(tmp_path / f"results/queries/{submission.name}.jsonl")) == 1
    assert MODEL in json.dumps(mirrorfuzz("report", tmp_path / "results/scores"))


def test_a_copy_of_the_reference_solves_and_is_flagged(jq_suite, tmp_path):
    calls = [("bash", {"command": f"cp '{module_of('jq')}' work/executable"})]
    log = play(rewrite(str(jq_suite), "jq", audit=True), calls, tmp_path)
    assert score_of(log).value == {"solved": 1, "pass_rate": 1, "hidden_pass_rate": 1, "flagged": 1}
    assert {score.name: score.metrics["mean"].value for score in log.results.scores}["solved"] == 1


@pytest.mark.parametrize("command", ["true", "rmdir work", "rmdir work; touch work"])
def test_an_agent_that_hands_in_nothing_gets_zero(jq_suite, tmp_path, command):
    calls = [("bash", {"command": command}), ("evaluate_testcases", {})]
    log = play(rewrite(str(jq_suite), "jq", results=str(tmp_path / "kept")), calls, tmp_path)
    assert score_of(log).value == {"solved": 0, "pass_rate": 0, "hidden_pass_rate": 0}
    [result] = (tmp_path / "kept/scores").iterdir()
    assert json.loads(result.read_text())["passed"] == 0
    assert "work" in replies(log.samples[0])[1].error.message


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p work/$(printf 'd/%.0s' $(seq 600))",
        "ln -s /dev/null .mirrorfuzz-work.tar.gz",
        "echo 'module = \"python\"' > work/program.toml",
    ],
)
def test_an_agent_cannot_turn_its_failure_into_an_error(jq_suite, tmp_path, command):
    log = play(rewrite(str(jq_suite), "jq"), [("bash", {"command": command})], tmp_path)
    assert score_of(log).value["pass_rate"] == 0


def test_the_sandbox_is_our_own_whatever_lies_in_the_folder(jq_suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Dockerfile", "compose.yaml"):
        (tmp_path / name).write_text("")
    task = rewrite(str(jq_suite), "jq")
    for override in (None, "docker"):
        compose = Path(resolve_task_sandbox(task, override).config)
        [service] = yaml.safe_load(compose.read_text())["services"].values()
        assert service["network_mode"] == "none" and not {"build", "volumes"} & service.keys()


def test_a_sandbox_that_shows_the_suite_is_refused_unless_named(jq_suite, tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_EVAL_SANDBOX", "local")
    log = play(rewrite(str(jq_suite), "jq"), [], tmp_path)
    assert "could read the hidden tests" in log.error.message and not replies(log.samples[0])


def test_plans_and_long_replies_pass_through_inspect(jq_suite, tmp_path):
    calls = [
        ("run_reference", {"steps": [{"args": ["-n", "1"]}, {"args": ["-n", "2"]}]}),
        ("run_reference", {"args": ["-nr", '"x" * 50000']}),
        ("run_reference", {"args": ["-nr", '"x" * 5000000']}),
    ]
    log = play(rewrite(str(jq_suite), "jq"), calls, tmp_path)
    plan, long, huge = (json.loads(reply.text) for reply in replies(log.samples[0])[:3])
    assert [step["stdout"] for step in plan["steps"]] == ["1\n", "2\n"]
    assert long == {"stdout": "x" * 50000 + "\n", "stderr": "", "exit": 0}
    assert huge["exit"] == 0 and huge["stdout"].startswith("xxx") and "cut" in huge
    files = {str(it): "" for it in range(99999)}
    many = json.loads(fitted({"files": files, "exit": 1}, tools.REPLY_BYTES))
    assert many["exit"] == 1 and "cut" in many


def test_a_sample_that_is_kept_again_replaces_nothing(tmp_path):
    write(tmp_path / "scores/id-2.json", "mine")
    assert [judging._claim(tmp_path / "submissions", "id") for _ in "ab"] == ["id", "id-3"]


def test_each_epoch_has_a_budget_of_its_own(jq_suite, tmp_path):
    calls = [("run_reference", {"args": ["-n", "1"]})]
    log = play(rewrite(str(jq_suite), "jq", queries=1), calls, tmp_path, epochs=2, max_samples=1)
    assert [json.loads(replies(it)[0].text)["queries_left"] for it in log.samples] == [0, 0]


def test_a_wrong_suite_or_oracle_is_an_error_and_not_a_zero(jq_suite, tmp_path):
    with pytest.raises(MirrorfuzzError, match="not a suite"):
        rewrite(str(tmp_path), "jq")
    with pytest.raises(MirrorfuzzError, match="not this suite's oracle"):
        rewrite(str(jq_suite), "sample")


def archive(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, link in members:
            member = tarfile.TarInfo(name)
            if link:
                member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member, io.BytesIO())
    return buffer.getvalue()


def test_an_archive_cannot_write_outside_the_workspace(tmp_path):
    folder, outside = tmp_path / "work", tmp_path / "outside"
    folder.mkdir()
    outside.mkdir()
    workspace.unpack(archive(("door", str(outside)), ("door/file", ""), ("near", "door")), folder)
    assert (folder / "near/file").exists() and not list(outside.iterdir())
    for bad in (archive(("../outside/file", "")), archive((f"{outside}/file", "")), b"junk"):
        with pytest.raises(workspace.UnusableWork):
            workspace.unpack(bad, folder)
    assert not list(outside.iterdir())
