"""The loop of model calls and tools. It runs in verifiers' process, and only the tools run code."""

import json
from typing import Any

import openai
import verifiers.v1 as vf
from pydantic import Field
from verifiers.v1.harnesses.utils.compaction import is_context_overflow

from ..executable import Json, MirrorfuzzError
from ..replies import fitted
from ..session import Refusal
from . import rollouts
from .rollouts import Rollout

BASH: Json = {
    "name": "bash",
    "description": "Runs a bash script in the task's folder, and gives its output and exit code.",
    "input_schema": {
        "type": "object",
        "properties": {"command": {"type": "string", "description": "The script."}},
        "required": ["command"],
    },
}
# verifiers counts these as a rollout's ordinary end, and its reward would then read as 0.
HARNESS_TIMEOUTS = ("setup_timeout", "finalize_timeout", "scoring_timeout")


class RewriteHarnessConfig(vf.HarnessConfig):
    command_seconds: int = Field(default=60, ge=1)
    """The processor time that one shell command may take."""
    reply_bytes: int = Field(default=32 << 10, ge=1 << 10)
    """A tool's reply is shortened to this size."""


class RewriteHarness(vf.Harness[RewriteHarnessConfig]):
    """Offers a confined shell and the server's tools, until the model answers without a call."""

    APPENDS_SYSTEM_PROMPT = True
    # Both are about verifiers' runtime, in which nothing of the model's runs.
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def setup(self, runtime: vf.Runtime) -> None:
        if runtime.type != "subprocess":
            raise MirrorfuzzError(
                f"mirrorfuzz confines commands itself, and would not use the {runtime.type} "
                "runtime; set `env.agent.runtime.type` to subprocess"
            )

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace[Any, Any, Any],
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        rollout = rollouts.find(trace.id)
        disabled = self.config.disabled_tools or []
        offered = [
            it for it in (BASH, *await rollout.session.tools()) if it["name"] not in disabled
        ]
        tools: list[Any] = [_function(about) for about in offered]
        names = [about["name"] for about in offered]
        prompts = zip(("system", "user"), self.resolve_text_prompt(data), strict=True)
        messages: list[Any] = [{"role": role, "content": text} for role, text in prompts if text]
        # The endpoint is verifiers' own, on this machine, and it bounds each call.
        http = openai.DefaultAsyncHttpxClient(trust_env=False)
        client = openai.AsyncOpenAI(
            base_url=endpoint, api_key=secret, timeout=None, http_client=http
        )
        async with client:
            while True:
                try:
                    completion = await client.chat.completions.create(
                        model=ctx.model, messages=messages, tools=tools
                    )
                except openai.APIStatusError as error:
                    # A full context is a spent budget, so the work so far is scored.
                    if is_context_overflow(error):
                        break
                    raise
                message = completion.choices[0].message.model_dump(exclude_none=True)
                messages.append(message)
                if not message.get("tool_calls"):
                    break
                for call in message["tool_calls"]:
                    text = await self._answer(rollout, names, call["function"])
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")

    async def cleanup(self, trace: vf.Trace[Any, Any, Any], runtime: vf.Runtime) -> None:
        if trace.ok and trace.stop_condition in HARNESS_TIMEOUTS:
            trace.record_error(vf.TaskError(f"no verdict was possible: {trace.stop_condition}"))
        await rollouts.stop(trace.id)

    async def _answer(self, rollout: Rollout, names: list[str], call: Json) -> str:
        """The model hears of its own mistakes. Any other exception fails the rollout."""
        try:
            if call["name"] not in names:
                raise Refusal(f"there is no such tool; there are {', '.join(names)}")
            arguments = _arguments(call["arguments"])
            if call["name"] != BASH["name"]:
                reply = await rollout.session.call(call["name"], arguments, rollout.shell.fetch)
            elif isinstance(command := arguments.get("command"), str):
                reply = await rollout.shell.run(command, self.config.command_seconds)
            else:
                raise Refusal("`command` must be a string")
        except Refusal as refusal:
            reply = {"error": str(refusal)}
        return fitted(reply, self.config.reply_bytes)


def _function(about: Json) -> Json:
    function = {key: about[key] for key in ("name", "description")}
    return {"type": "function", "function": function | {"parameters": about["input_schema"]}}


def _arguments(text: str) -> Json:
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the arguments are not JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise Refusal("the arguments must be a JSON object")
    return arguments
