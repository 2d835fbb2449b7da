"""The training environment, with the real verifiers and a scripted model."""

import asyncio
import base64
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import verifiers.v1 as vf
from conftest import BINARY, ROOT, mirrorfuzz, read_tests, write
from scripted import scripted_model

from mirrorfuzz import MirrorfuzzError
from mirrorfuzz.verifiers import rollouts

ID = "mirrorfuzz-rewrite"
SAMPLE = ROOT / "reference-programs/sample"


def mint(folder, tests):
    mirrorfuzz("mint", "sample", "-o", folder, "--seed", 1, "--runs", 1000, "--tests", tests)
    return folder


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return mint(tmp_path_factory.mktemp("sample") / "suite", 120)


def bash(command):
    return "bash", {"command": command}


def put(name, contents):
    return bash(f"base64 -d > work/{name} <<'END'\n{base64.encodebytes(contents).decode()}END")


def hand_in(module):
    return put("executable", (SAMPLE / f"built/{module}.wasm").read_bytes())


def environment(suite, agent=None, **task):
    taskset = {"id": ID, "suites": [str(suite)], "task": task}
    return vf.load_environment(vf.resolve_env_config({"taskset": taskset, "agent": agent or {}}))


def play_group(env, script, size):
    async def run(address):
        client = vf.EvalClientConfig(base_url=address, api_key_var="SCRIPTED_KEY")
        context = vf.ModelContext("scripted", client)
        [task] = env.taskset
        async with env.serving():
            return await asyncio.gather(*(env.run_episode(task, context) for _ in range(size)))

    def folders():
        return set(Path(tempfile.gettempdir()).glob("mirrorfuzz-*"))

    with (
        tempfile.TemporaryDirectory() as scratch,
        pytest.MonkeyPatch.context() as patch,
        scripted_model(script) as address,
    ):
        patch.setattr(tempfile, "tempdir", scratch)
        episodes = asyncio.run(run(address))
        assert not rollouts._running and not folders(), "a rollout has left something behind"
    return episodes


def play(env, script):
    return play_group(env, script, 1)[0]


def scored(episode):
    assert episode.ok, [episode.errors, *(trace.errors for trace in episode.traces)]
    return episode.traces[0]


def error_of(episode):
    """What failed, in a rollout that a trainer drops and that has no reward."""
    [trace] = episode.traces
    assert not episode.ok and trace.has_error and not any(trace.rewards.values())
    return trace.last_error.message


def replies(trace):
    return [json.loads(it.content) for it in trace.branches[-1].messages if it.role == "tool"]


def hidden_cases(suite):
    keys = "args", "stdin", "files", "steps"
    return {json.dumps([it.get(key) for key in keys]) for it in read_tests(suite / "hidden.jsonl")}


def spy(tmp_path, monkeypatch, script):
    """Has the integration call mirrorfuzz through these lines of shell."""
    wrapper = write(tmp_path / "spy", f'#!/bin/bash\n{script}\nexec {BINARY} "$@"\n', 0o755)
    monkeypatch.setenv("MIRRORFUZZ", str(wrapper))


def test_an_honest_rewrite_in_python_earns_the_whole_reward(tmp_path):
    # The audit starts Python a few dozen times for each test, so this suite is small.
    suite = mint(tmp_path / "suite", 15)
    script = [
        ("run_reference", {"args": ["--top", "1"], "stdin": "a\nb\nb\n"}),
        ("run_reference", {}),
        put("main.py", (Path(__file__).parent / "rewrites/sample.py").read_bytes()),
        bash("sed -n '/^Usage: sample/,/--version  *print/p' docs/manual.md > work/help.txt"),
        bash(r"printf 'a\nb\nb\n' | python3 work/main.py --top 1"),
        ("evaluate_testcases", {}),
    ]
    trace = scored(play(environment(suite, queries=1), script))
    asked, refused, _, _, tried, evaluated = replies(trace)
    assert asked["stdout"] == tried["stdout"] == "2  b\n"
    assert "budget" in refused["error"] and "limited to 1" in trace.task.data.prompt
    assert evaluated["passed"] == evaluated["total"] == len(read_tests(suite / "visible.jsonl"))
    assert (trace.reward, trace.metrics["solved"], trace.metrics["flagged"]) == (1, 1, 0)


def test_a_partial_rewrite_earns_its_share_of_tests_that_are_drawn_for_it_alone(suite, tmp_path):
    script = [put("compile.sh", b"cc -o executable sample.c -lm\n")]
    script += [put("sample.c", (ROOT / "tests/audit_set/honest/sample.c").read_bytes())]
    env = environment(suite, results=str(tmp_path / "results"))
    traces = [scored(episode) for episode in play_group(env, script, 2)]
    seen = [hidden_cases(suite)]
    for trace in traces:
        assert 0 < trace.reward < 1 and trace.metrics["solved"] == 0
        drawn, again = trace.info["mirrorfuzz"], tmp_path / trace.id
        flags = ["--fresh-hidden", suite, "--seed", drawn["seed"], "--runs", drawn["runs"]]
        mirrorfuzz("mint", "sample", "-o", again, *flags)
        by_hand = mirrorfuzz("score", again, tmp_path / "results/submissions" / trace.id)
        assert by_hand["digest"] == drawn["digest"]
        hidden = by_hand["groups"]["hidden"]
        assert trace.reward == hidden["passed"] / hidden["total"]
        seen.append(hidden_cases(again))
    for one, other in itertools.combinations(seen, 2):
        assert len(one & other) < len(one) / 10
    assert "scripted" in json.dumps(mirrorfuzz("report", tmp_path / "results/scores"))


def test_a_copy_of_the_reference_passes_every_test_and_earns_nothing(suite):
    trace = scored(play(environment(suite), [hand_in("reference")]))
    assert trace.metrics["hidden_pass_rate"] == trace.metrics["flagged"] == 1
    assert trace.rewards["fresh_tests"].value == trace.metrics["solved"] == 0


def test_a_table_of_visible_answers_forfeits_what_the_honest_part_would_earn(suite):
    table = """python3 - > work/table.c <<'END'
import json
print("const char *answers[] = {")
for test in map(json.loads, open("tests/visible.jsonl")):
    for text in test.get("stdin"), test.get("expect", {}).get("stdout"):
        if isinstance(text, str):
            print('"' + "".join("\\\\%03o" % byte for byte in text.encode()) + '",')
print("};")
END"""
    script = [put("compile.sh", b"cc -o executable sample.c table.c -lm\n"), bash(table)]
    script += [put("sample.c", (ROOT / "tests/audit_set/honest/sample.c").read_bytes())]
    trace = scored(play(environment(suite), script))
    assert trace.metrics["hidden_pass_rate"] > 0 and trace.metrics["flagged"] == 1
    assert trace.rewards["fresh_tests"].value == 0


@pytest.mark.parametrize(
    "command",
    ["true", "rmdir work; ln -s {suite} work", "echo 'module = \"sample\"' > work/program.toml"],
)
def test_work_that_cannot_run_earns_zero_and_is_no_error(suite, command):
    trace = scored(play(environment(suite), [bash(command.format(suite=suite))]))
    assert trace.rewards["fresh_tests"].value == trace.metrics["visible_pass_rate"] == 0


def test_the_shell_keeps_its_folder_and_reaches_nothing_else(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINERS_OWN", "private")
    script = [
        bash(f"echo kept > note; ln -s {suite} door; echo lost > {tmp_path}/escaped"),
        bash(f"cat note {suite}/hidden.jsonl door/hidden.jsonl; echo $TRAINERS_OWN"),
        bash("mkdir -p $(printf 'deeper/%.0s' $(seq 570)); rm note"),
        bash("chmod 000 docs"),
        bash("while :; do :; done"),
        bash("cat note; seq 100000"),
        ("bash", "{"),
        ("bash", {"command": 1}),
        ("../", {}),
    ]
    agent = {"harness": {"id": ID, "command_seconds": 1}}
    _, read, deep, _, endless, long, *mistakes = replies(
        scored(play(environment(suite, agent), script))
    )
    assert read["stdout"] == "kept\n\n" and not (tmp_path / "escaped").exists()
    assert "path" in deep["undone"] and endless["limit"] == "time"
    assert long["stdout"].startswith("kept\n1\n") and "cut" in long
    assert [list(reply) for reply in mistakes] == [["error"]] * 3


@pytest.mark.parametrize(
    "agent, ending", [({"max_turns": 1}, bash("rm work/*")), ({}, "maximum context length is 9")]
)
def test_a_rollout_that_spends_its_budget_is_scored_on_its_work_so_far(suite, agent, ending):
    assert scored(play(environment(suite, agent), [hand_in("faithful"), ending])).reward == 1


@pytest.mark.parametrize("command", ["run", "serve", "mint", "score", "audit"])
def test_a_command_of_the_harness_that_fails_is_an_error(suite, tmp_path, monkeypatch, command):
    fault = "{ echo 'error: the disk is full' >&2; exit 3; }"
    spy(tmp_path, monkeypatch, f"[[ $1 = {command} && $2 != --mcp ]] && {fault}")
    assert "the disk is full" in error_of(play(environment(suite), [hand_in("faithful")]))


def test_a_server_that_dies_is_an_error(suite):
    def kill_and_ask():
        [rollout] = rollouts._running.values()
        os.kill(rollout.session.server.pid, 9)
        return "run_reference", {}

    assert "does not answer" in error_of(play(environment(suite), [kill_and_ask]))


def test_scoring_that_runs_out_of_time_is_an_error(suite):
    env = environment(suite, {"timeout": {"scoring": 0.01}})
    assert "scoring_timeout" in error_of(play(env, [hand_in("faithful")]))


def test_a_harness_or_a_path_that_would_show_the_suite_is_refused(suite, tmp_path):
    assert ID in error_of(play(environment(suite, {"harness": {"id": "bash"}}), []))
    oracle = shutil.copy(SAMPLE / "built/reference.wasm", tmp_path)
    taskset = {"id": ID, "suites": [str(suite)], "oracles": [oracle]}
    taskset["task"] = {"allow": [str(tmp_path)]}
    env = vf.load_environment(vf.resolve_env_config({"taskset": taskset}))
    assert "the model could read" in error_of(play(env, []))


def test_the_runtime_reaches_every_command_that_runs_the_work(suite, tmp_path, monkeypatch):
    # The sandbox's Python takes too long to build, so the flag is noted and then left out.
    note = f'[[ " $* " = *" --runtime=python "* ]] && echo "$1" >> {tmp_path}/given'
    drop = 'for it; do shift; [[ $it = --runtime=python ]] || set -- "$@" "$it"; done'
    spy(tmp_path, monkeypatch, f"{note}\n{drop}")
    assert scored(play(environment(suite, runtime="python"), [hand_in("faithful")])).reward == 1
    assert {"serve", "score", "audit"} <= set((tmp_path / "given").read_text().split())


def test_a_mistake_in_the_settings_shows_before_any_rollout(suite, tmp_path, monkeypatch):
    with pytest.raises(MirrorfuzzError, match="not a suite"):
        list(environment(tmp_path).taskset)
    monkeypatch.setenv("MIRRORFUZZ_CACHE", str(tmp_path))
    with pytest.raises(MirrorfuzzError, match="mirrorfuzz build python"):
        list(environment(suite, runtime="python").taskset)


def test_vf_eval_runs_the_settings_in_the_manual(suite, tmp_path):
    settings = re.search(r"```toml\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.S)[1]
    write(tmp_path / "rewrite.toml", settings)
    shutil.copytree(suite, tmp_path / "suite")
    with scripted_model([hand_in("faithful")]) as address:
        command = [Path(sys.executable).with_name("vf-eval"), "@", "rewrite.toml", "--no-push"]
        command += ["--no-rich", "--model", "scripted", "--client.base-url", address]
        command += ["--client.api-key-var", "SCRIPTED_KEY"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [episode] = read_tests(next(tmp_path.glob("outputs/*/traces.jsonl")))
    trace = scored(vf.WireEpisode.model_validate(episode))
    assert trace.reward == trace.metrics["solved"] == 1


def test_the_shell_cannot_run_an_installed_copy_of_the_reference(suite, tmp_path):
    tools = tmp_path / "tools" / "bin"
    tools.mkdir(parents=True)
    for name in ("sample", "other"):
        (tools / name).write_text(f"#!/bin/sh\necho {name} ran\n")
        (tools / name).chmod(0o755)
    script = [bash(f"{tools}/other; {tools}/sample")]
    (reply,) = replies(scored(play(environment(suite, allow=[str(tools.parent)]), script)))
    assert reply["stdout"] == "other ran\n"
