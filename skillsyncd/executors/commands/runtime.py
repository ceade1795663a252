"""Inside the sandbox: runs a skill's commands and scripts."""

import asyncio
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from skillsyncd.authoring import ToolError, request_access, secret
from skillsyncd.executors.agent_skills.scripts import interpreter
from skillsyncd.executors.runtime import serving
from skillsyncd.executors.runtime.messages import Start
from skillsyncd.executors.sandbox.refusals import explain
from skillsyncd.records.description import Description
from skillsyncd.records.outcome import Invocation, Outcome, Plan
from skillsyncd.records.sources import DATA_VARIABLE, PLACEHOLDER, Options, filled, words

_OUTPUT_LIMIT = 16 * 1024 * 1024
_QUOTED = 2000


def serve(start: Start, main: socket.socket, side: socket.socket) -> None:
    serving.serve(start, main, side, Commands)


class Commands:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._options = Options.of(start.options)
        self._folder = Path(start.entry).parent

    def describe(self) -> Description:
        raise NotImplementedError("the daemon describes these from their manifest")

    async def perform(self, invocation: Invocation) -> Outcome:
        tool = self._options.tools.get(invocation.name)
        if tool is None:
            return await self._script(invocation)
        if invocation.action == "preview":
            return Outcome(plan=Plan())
        program, *arguments = words(tool.command)
        own = self._folder / program
        command = [*interpreter(own), str(own)] if own.is_file() else [os.path.expanduser(program)]
        output, errors = await self._run([*command, *arguments], msgspec.json.encode(invocation.arguments) + b"\n")
        print(errors, end="")
        return Outcome(output.removesuffix("\n"))

    async def _script(self, invocation: Invocation) -> Outcome:
        given = invocation.arguments
        for kind in ("write", "read"):
            for folder in given.get(kind, ()):
                if not os.path.isabs(os.path.expanduser(folder)):
                    raise ToolError(f"`{kind}` takes absolute paths, or ones under ~/.", code="invalid_arguments")
                request_access(**{kind: folder})
        arguments = [os.path.expanduser(each) if each.startswith("~/") else each for each in given.get("args", ())]
        if invocation.action == "preview":
            text = shlex.join([given["script"], *arguments])
            text += f"\n\nIts input:\n{given['stdin']}" if given.get("stdin") else ""
            return Outcome(plan=Plan(text, scope=given["script"]))
        script = self._folder / given["script"]
        output, errors = await self._run(
            [*interpreter(script), str(script), *arguments], given.get("stdin", "").encode()
        )
        return Outcome(f"{output}\n[stderr]\n{errors}" if errors.strip() else output or "It ran, and printed nothing.")

    def _environment(self) -> dict[str, str]:
        start, env = self._start, self._options.env
        named = {name for each in env.values() for name in PLACEHOLDER.findall(each)}
        return {
            **os.environ,
            DATA_VARIABLE: start.data,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self._folder), start.packages])),
            "PYTHONDONTWRITEBYTECODE": "1",
            **{name: secret(name) for name in start.options["secrets"] if name not in named},
            **{
                key: filled(each, lambda name: start.data if name == DATA_VARIABLE else secret(name))
                for key, each in env.items()
            },
        }

    async def _run(self, command: list[str], stdin: bytes) -> tuple[str, str]:
        if sys.platform == "win32":  # the worker's loop cannot run programs there, and the default one can
            return await asyncio.to_thread(asyncio.run, self._run_on_this_loop(command, stdin))
        return await self._run_on_this_loop(command, stdin)

    async def _run_on_this_loop(self, command: list[str], stdin: bytes) -> tuple[str, str]:
        environment, pipe = await asyncio.to_thread(self._environment), subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self._folder, env=environment
            )
        except FileNotFoundError:
            raise ToolError(f"The program {command[0]} is not installed.", code="unavailable") from None
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(stdin)
            process.stdin.close()
            output, errors = await asyncio.gather(_read(process.stdout), _read(process.stderr))
            status = await process.wait()
        except BaseException:
            with suppress(ProcessLookupError):
                process.kill()
            raise
        if status:
            refusal = explain(subprocess.CalledProcessError(status, command, output, errors))
            said = "\n".join(each.strip()[-_QUOTED:] for each in (output, errors) if each.strip())
            if refusal:
                raise ToolError(refusal, code="permission_denied")
            if missing := re.search(r"ModuleNotFoundError: No module named '(\w+)", errors):
                advice = f"the user can add its package to `dependencies` in {self._start.name}/skill.toml"
                raise ToolError(f"The Python module {missing[1]} is not installed: {advice}.")
            raise ToolError(said or f"The command failed with status {status}, and said nothing.")
        return output, errors


async def _read(stream: asyncio.StreamReader) -> str:
    try:
        await stream.readexactly(_OUTPUT_LIMIT + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial.decode(errors="replace")
    raise ToolError("The command printed more than 16 MB and was stopped: ask for less at a time.")
