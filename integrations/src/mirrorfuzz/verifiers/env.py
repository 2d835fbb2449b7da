"""The environment that verifiers picks for the taskset."""

import verifiers.v1 as vf


class RewriteEnvConfig(vf.EnvConfig):
    # verifiers' own default rents a remote sandbox. No command of the model's runs in the runtime.
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class RewriteEnv(vf.Env[RewriteEnvConfig]):
    """One agent makes one attempt at each task."""

    async def run(self, task: vf.Task[vf.TaskData], agents: vf.Agents) -> None:
        await agents.agent.run(task)
