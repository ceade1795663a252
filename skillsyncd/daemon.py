"""Builds the parts, runs them, and takes them down. No other module knows them all."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NoReturn

import builtin_skills
from skillsyncd.calls.approval import Approval
from skillsyncd.calls.core_tools import CoreTools
from skillsyncd.calls.finding import find_tools
from skillsyncd.calls.fixed_tools import fixed_tools
from skillsyncd.calls.jobs import Jobs
from skillsyncd.calls.keeping import Keeping
from skillsyncd.calls.pipeline import Pipeline
from skillsyncd.calls.plans import run_plan
from skillsyncd.calls.questions import Questions
from skillsyncd.calls.running import Runner
from skillsyncd.calls.shaping import LongResults
from skillsyncd.calls.toolkits import on_switch
from skillsyncd.calls.undoing import Undoing
from skillsyncd.executors.queue.pools import Pools
from skillsyncd.executors.workers.dependencies import Dependencies
from skillsyncd.executors.workers.executor import PythonWorkers
from skillsyncd.executors.workers.launcher import Launcher
from skillsyncd.executors.workers.processes import Processes
from skillsyncd.library.creating import create_skill
from skillsyncd.library.shelf import Shelf
from skillsyncd.records.signal import Signal
from skillsyncd.routines.on_demand import Routines
from skillsyncd.serve.control.activity import ActivityFeed
from skillsyncd.serve.control.answers import serve_answers
from skillsyncd.serve.control.calls import serve_calls
from skillsyncd.serve.control.history import serve_history
from skillsyncd.serve.control.http import serve_http
from skillsyncd.serve.control.library import serve_library
from skillsyncd.serve.control.log import serve_log
from skillsyncd.serve.control.mounts import serve_mounts
from skillsyncd.serve.control.routines import serve_routines
from skillsyncd.serve.control.secrets import serve_secrets
from skillsyncd.serve.control.server import ControlServer
from skillsyncd.serve.control.setup import serve_setup
from skillsyncd.serve.control.skills import serve_skills
from skillsyncd.serve.control.status import serve_status
from skillsyncd.serve.control.toolkits import serve_toolkits
from skillsyncd.serve.desktop import Desktop
from skillsyncd.serve.entrance import Entrance
from skillsyncd.serve.http.switch import HttpSwitch, Parts
from skillsyncd.serve.mcp.server import McpServer
from skillsyncd.serve.monitoring.metrics import Metrics
from skillsyncd.serve.monitoring.tracing import Tracing
from skillsyncd.skills.bytecode import compile_once
from skillsyncd.skills.hot_reload import keep_loaded
from skillsyncd.skills.loader import Kind, Loader
from skillsyncd.skills.manifest import python_manifest
from skillsyncd.skills.other_kinds import OtherKinds
from skillsyncd.skills.registry import Registry
from skillsyncd.skills.versions import Versions
from skillsyncd.skills.watcher import Watcher
from skillsyncd.store.audit.reader import AuditReader
from skillsyncd.store.audit.writer import AuditLog
from skillsyncd.store.config import Config
from skillsyncd.store.daemon_log import erase_log, log_to
from skillsyncd.store.locations import Locations
from skillsyncd.store.secrets import Secrets
from skillsyncd.store.tokens import Tokens
from skillsyncd.store.upkeep import clear_leftovers, keep_within_limits
from skillsyncd.system import native, session_bus
from skillsyncd.system.channel import keep_freed_memory
from skillsyncd.system.launch import STOPPED
from skillsyncd.system.loop import Tasks, fastest_loop
from skillsyncd.version import __version__

_BUILTINS = Path(builtin_skills.__file__).parent
logger = logging.getLogger(__name__)


def run(listener: int) -> NoReturn:
    locations = Locations.find()
    locations.state.mkdir(0o700, parents=True, exist_ok=True)
    log_to(locations.log)
    gc.set_threshold(20_000, 20, 20)  # calls leave no cycles, so frequent collections would find nothing
    keep_freed_memory()
    status = 0
    try:
        fastest_loop().run_until_complete(_serve(locations, listener))
    except Exception:
        logger.exception("the daemon failed")
        sys.excepthook(*sys.exc_info())
        status = 1
    logging.shutdown()
    os._exit(status)  # no thread, the watcher's or a database's, may keep the process alive


async def _serve(locations: Locations, listener: int) -> None:
    loop = asyncio.get_running_loop()
    farewell: asyncio.Future[bytes] = loop.create_future()

    def stop(word: bytes = STOPPED) -> None:
        """Bridges that hear no word start the next daemon at once."""
        if not farewell.done():
            farewell.set_result(word)

    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop)
    adopt_bus = partial(session_bus.adopt_session_bus, locations.run)
    adopt_bus(os.environ.get(session_bus.VARIABLE))
    clear_leftovers(locations)

    # Closed in reverse: doors and jobs first, then workers, and the audit log last.
    async with AsyncExitStack() as closing:
        config, secrets = Config(locations), Secrets(locations)
        audit = await AuditLog.open(locations.audit)
        closing.push_async_callback(audit.close)

        processes, dependencies = Processes(), Dependencies(locations.environments)
        resource_changed: Signal[str] = Signal()
        launcher = Launcher(locations, processes, secrets)
        workers = PythonWorkers(launcher, dependencies, lambda: config.settings.worker_idle, resource_changed.emit)
        others = OtherKinds(workers, secrets, locations)
        kinds = {"skill.py": Kind(python_manifest, workers), **others.kinds}
        pools = Pools(locations, config, secrets, workers)
        kinds = {marker: Kind(kind.manifest, pools.placing(kind.executor)) for marker, kind in kinds.items()}

        registry, watcher = Registry(), Watcher()
        loader = Loader(
            registry,
            config,
            secrets,
            Versions(locations.versions),
            kinds,
            folder=locations.skills,
            builtins=_BUILTINS,
            sandboxed=launcher.sandboxed,
        )
        others.revised.connect(loader.revise)
        pools.worth_loading.connect(loader.refresh)
        shelf = Shelf(locations, registry, loader, config, secrets, kinds, launcher.sandboxed)

        questions, keeping, long_results = Questions(), Keeping(locations.held, audit), LongResults(config)
        runner = Runner(registry, Approval(questions, registry, config, audit, keeping, locations), audit, keeping)
        jobs = Jobs(runner, keeping, audit, config)
        pipeline = Pipeline(registry, jobs, long_results, audit)
        runner.submit = pipeline.call
        CoreTools(
            [
                find_tools(registry, audit),
                create_skill(shelf),
                run_plan(registry, runner),
                *fixed_tools(pipeline, long_results),
            ],
            registry,
            config,
            secrets,
        )

        control, desktop, background = ControlServer(), Desktop(questions, config), Tasks()
        mcp = McpServer(pipeline, registry, questions, audit, resource_changed)
        on_switch(config, mcp.announce_everything)
        entrance = Entrance(listener, mcp, control, make_way=partial(stop, b""))
        tokens = Tokens(locations, config)
        http = HttpSwitch(config, Parts(mcp, pipeline, registry, questions, audit, tokens))
        metrics = Metrics(http.pages, config, audit, registry, pipeline, questions, pools)
        tracing = Tracing(config, pipeline)
        control.bus_offered.connect(adopt_bus)
        serve_status(
            control,
            entrance,
            registry,
            questions,
            config,
            locations,
            http=http,
            problems=lambda: (
                watcher.problem,
                metrics.problem,
                tracing.problem,
                audit.problem and f"The audit log cannot be written: {audit.problem}",
            ),
            stop=stop,
        )
        routines = Routines(
            pipeline, registry, questions, audit, config, locations, watcher, workers.emitted, desktop.tell
        )
        serve_routines(control, routines)
        serve_skills(control, registry, config, locations)
        serve_mounts(control, registry, loader, config, locations)
        serve_secrets(control, secrets, registry)
        serve_setup(control, registry, config, secrets, workers)
        serve_calls(control, pipeline, jobs, Undoing(registry, jobs, runner, audit))
        serve_answers(control, questions, config, AuditReader(audit))
        serve_http(control, http, tokens, config, questions, pipeline)
        serve_library(control, shelf)
        serve_toolkits(control, registry, config)
        serve_history(control, audit, pipeline, jobs, background)
        serve_log(control, audit, partial(erase_log, locations.log))
        closing.push_async_callback(ActivityFeed(control, audit, pipeline, jobs, registry, config).close)

        for part in (tracing, pools, processes, dependencies, others, loader, desktop, background):
            closing.push_async_callback(part.close)
        closing.callback(watcher.close)
        closing.push_async_callback(routines.close)
        keep_loaded(locations, config, loader, watcher, registry.freshness)
        # If the installation is deleted, no client could reach this daemon, and a second one could start.
        watcher.watch("lock", [locations.run / "lock"], lambda _: None if _holds_lock(locations) else stop())
        await jobs.restore(registry.snapshot.tools)
        await http.follow_settings()
        routines.start()
        entrance.open()
        loop.call_later(0.01, processes.prepare)
        background.start(keep_within_limits(locations, config, audit))
        background.start(compile_once(_BUILTINS))
        logger.info("skillsyncd %s is running as process %d", __version__, os.getpid())

        word = await farewell
        entrance.stop_accepting()
        if _holds_lock(locations):
            native.unlisten(str(locations.run))
        routines.stopping = True
        await jobs.close()
        await asyncio.sleep(0.005)  # the last writes' results go out
        await http.close()
        entrance.close(word)
        await asyncio.sleep(0.005)  # the calls that were cut off reach the log
        control.flush()
    logger.info("stopped")


def _holds_lock(locations: Locations) -> bool:
    try:
        return (locations.run / "lock").read_text().strip() == str(os.getpid())
    except OSError:
        return False
