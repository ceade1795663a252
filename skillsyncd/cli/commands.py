"""The table of commands. A command's module is imported only when it runs.

For each command, its module has a function of that name which adds the arguments to a parser and returns what runs it.
"""

import argparse
import os
import sys
from collections.abc import Callable
from importlib import import_module

from skillsyncd.records.failures import Refused
from skillsyncd.system.launch import DaemonUnreachable
from skillsyncd.version import __version__

Run = Callable[[argparse.Namespace], int | None]

COMMANDS = {
    "mcp": ("lifecycle", "serve MCP over stdio: the command that clients are given"),
    "start": ("lifecycle", "start the daemon"),
    "stop": ("lifecycle", "stop the daemon and its workers"),
    "status": ("lifecycle", "say whether the daemon runs, and what the sandbox enforces"),
    "connect": ("connect", "add skillsyncd to an MCP client's configuration"),
    "disconnect": ("connect", "take skillsyncd out of an MCP client's configuration"),
    "doctor": ("doctor", "check the whole installation, and say how to fix what is wrong"),
    "service": ("service", "start the daemon at login"),
    "worker": ("worker", "run a remote daemon's skills on this machine"),
    "list": ("skills", "list the skills, their state and their tools"),
    "call": ("call", "call a tool, as any client would"),
    "routines": ("routines", "list the routines, see their history, run one now or pause it"),
    "pending": ("answers", "list the calls that wait for you"),
    "approve": ("answers", "approve a waiting call"),
    "deny": ("answers", "deny a waiting call"),
    "standing": ("answers", "list the answers that you gave in advance, or take one back"),
    "undo": ("answers", "reverse a write"),
    "grant": ("skills", "give a skill what it requests"),
    "revoke": ("skills", "take back all that a skill was granted"),
    "setup": ("skills", "give a skill its address and secret, and try them"),
    "mount": ("mount", "bring in another MCP server, a client's servers, or a web API"),
    "mounts": ("mount", "list the skills that are not Python, and what waits for your review"),
    "accept": ("mount", "review a mounted server's read-only hints and changed tools"),
    "login": ("mount", "sign in to a mounted server again"),
    "unmount": ("mount", "take a mounted server or web API out"),
    "secret": ("secret", "set, list and delete secrets in the OS keyring"),
    "serve": ("serve", "have the daemon serve MCP and REST over HTTP"),
    "token": ("token", "create, list and revoke the tokens of HTTP clients"),
    "log": ("log", "show, follow, export or purge the audit log"),
    "replay": ("history", "run a past call again, and show how its result differs"),
    "stats": ("history", "show calls, errors and latency by tool, skill or client"),
    "toolkit": ("toolkits", "make named sets of tools, and give them to clients"),
    "rate": ("toolkits", "rate a tool, for the models that choose among them"),
    "search": ("install", "search your indexes for skills"),
    "install": ("install", "review and install a skill from a git repository or a path"),
    "update": ("install", "show what has changed in installed skills, and take it"),
    "remove": ("install", "take a skill out of the skills folder"),
    "sync": ("install", "install exactly what a lock file pins"),
    "history": ("versions", "list the versions of a skill that are kept"),
    "rollback": ("versions", "go back to an earlier version of a skill"),
    "canary": ("versions", "try a skill's new versions on a share of its calls first"),
    "new": ("new", "make a skill and its test"),
    "check": ("check", "review a skill without running it"),
    "completion": ("completion", "print the script that completes commands in your shell"),
}


def add_command(parser: argparse.ArgumentParser, name: str) -> Run:
    module = import_module(f"skillsyncd.cli.{COMMANDS[name][0]}")
    run: Run = getattr(module, f"{name}_" if hasattr(module, f"{name}_") else name)(parser)
    return run


def run_command(arguments: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        return int(import_module("skillsyncd.cli.completion").complete() or 0)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if not arguments:
            return _open_tui()
        name = arguments[0]
        if name not in COMMANDS:
            _overview().parse_args(arguments)
        if any(each.encode(errors="replace").decode() != each for each in arguments):
            _overview().error("the arguments must be UTF-8")
        parser = argparse.ArgumentParser(f"skillsyncd {name}", description=f"{COMMANDS[name][1]}.")
        run = add_command(parser, name)
        return run(parser.parse_args(arguments[1:])) or 0
    except (Refused, DaemonUnreachable) as error:
        from skillsyncd.records.display import visible

        print(f"skillsyncd: {visible(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 1
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("skillsyncd", description="With no command, opens the TUI.")
    parser.add_argument("--version", action="version", version=f"skillsyncd {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _open_tui() -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("The TUI needs a terminal. `skillsyncd --help` lists the commands; clients run `skillsyncd mcp`.")
    return int(import_module("tui.app").run_tui())
