"""The server's tools, as Inspect tools. Their names and schemas are the server's own."""

import json
from typing import Any

import httpx
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams, ToolSource

from .. import executable
from ..executable import Json, MirrorfuzzError
from . import session, workspace

# The server pages these itself, and a page that is cut short loses its `next_offset`.
PAGED = {"read_docs", "list_tests"}
PAGE_BYTES = 1 << 20


def reference_tools() -> ToolSource:
    """`run_reference`, `read_docs`, `list_tests` and `evaluate_testcases`."""
    return _ReferenceTools()


class _ReferenceTools(ToolSource):
    async def tools(self) -> list[Tool]:
        listed = await _ask("GET", "/")
        return [_tool(about) for about in listed["tools"]]


def _tool(about: Json) -> Tool:
    name: str = about["name"]

    async def call(**kwargs: Any) -> str:
        if name != "evaluate_testcases":
            return json.dumps(await _ask("POST", f"/{name}", kwargs), ensure_ascii=False)
        async with session.current().workspace_lock:
            try:
                await workspace.fetch(session.current().workspace)
            except workspace.UnusableWork as error:
                raise ToolError(str(error)) from error
            return json.dumps(await _ask("POST", f"/{name}", kwargs), ensure_ascii=False)

    parameters = ToolParams.model_validate(about["input_schema"])
    max_output = PAGE_BYTES if name in PAGED else None
    return ToolDef(call, name, about["description"], parameters, max_output=max_output).as_tool()


async def _ask(method: str, path: str, arguments: Json | None = None) -> Json:
    """A refusal goes to the agent. A fault of the server ends the sample, as no fault of its."""
    running = session.current()
    body = None if arguments is None else json.dumps(arguments)
    try:
        response = await running.client.request(method, path, content=body)
    except httpx.TransportError as error:
        cause = running.stderr().decode(errors="replace").strip() or repr(error)
        raise MirrorfuzzError(f"the reference's server does not answer: {cause}") from error
    reply: Json = response.json()
    if response.is_server_error:
        raise MirrorfuzzError(executable.complaint(running.stderr(), executable.NO_VERDICT))
    if response.is_error:
        raise ToolError(reply["error"])
    return reply
