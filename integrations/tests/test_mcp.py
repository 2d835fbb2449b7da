"""`serve --mcp`, through the official client."""

import json
import os
import shutil

import anyio
from conftest import BINARY, module_of, read_tests
from mcp import Client, StdioServerParameters


def test_the_official_client_probes_jq_and_gets_a_score(jq_suite, tmp_path):
    args = ["serve", jq_suite, "--oracle", "jq", "--mcp", "--workspace", tmp_path, "--queries", 1]
    server = StdioServerParameters(command=BINARY, args=list(map(str, args)), env=dict(os.environ))

    async def talk():
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result
                return json.loads(result.content[0].text)

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"run_reference", "read_docs", "list_tests", "evaluate_testcases"}
            answer = await call("run_reference", args=["-c", "map(. * 2)"], stdin="[1, 2]")
            assert (answer["stdout"], answer["exit"]) == ("[2,4]\n", 0)
            refused = await client.call_tool("run_reference", {"args": ["-n", "1"]})
            assert refused.is_error and "budget" in refused.content[0].text
            assert "jq" in (await call("read_docs"))["text"]

            visible = len(read_tests(jq_suite / "visible.jsonl"))
            assert (await call("list_tests"))["total"] == visible
            (tmp_path / "main.py").write_text("print('not jq')\n")
            assert (await call("evaluate_testcases"))["passed"] == 0
            shutil.copy(module_of("jq"), tmp_path / "executable")
            score = await call("evaluate_testcases")
            assert score["passed"] == score["total"] == visible

    anyio.run(talk)
