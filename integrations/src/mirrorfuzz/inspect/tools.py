"""The server's tools, as Inspect tools. Their names and schemas are the server's own."""

from typing import Any

from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams, ToolSource

from ..executable import Json
from ..replies import fitted
from ..session import Refusal
from . import session, workspace

# Inspect would cut a reply's text at 16 KiB, and leave no JSON. Any page of the server's fits in this.
REPLY_BYTES = 256 << 10


def reference_tools() -> ToolSource:
    """`run_reference`, `read_docs`, `list_tests` and `evaluate_testcases`."""
    return _ReferenceTools()


class _ReferenceTools(ToolSource):
    async def tools(self) -> list[Tool]:
        return [_tool(about) for about in await session.current().tools()]


def _tool(about: Json) -> Tool:
    name: str = about["name"]

    async def call(**kwargs: Any) -> str:
        try:
            return fitted(await session.current().call(name, kwargs, workspace.fetch), REPLY_BYTES)
        except Refusal as error:
            raise ToolError(str(error)) from error

    parameters = ToolParams.model_validate(about["input_schema"])
    return ToolDef(call, name, about["description"], parameters, max_output=REPLY_BYTES).as_tool()
