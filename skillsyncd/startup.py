"""The daemon's first milliseconds: take the lock and listen, so that clients queue while the slow imports run."""

import gc
import os
import sys

from skillsyncd.system import native
from skillsyncd.system.address import HOME_VARIABLE, run_folder
from skillsyncd.system.deferred_imports import defer_package
from skillsyncd.system.launch import ALREADY_RUNNING


def run_daemon(*, background: bool) -> int:
    if background:
        native.drop_inherited()
    run = run_folder()
    os.makedirs(run, 0o700, exist_ok=True)
    os.chmod(run, 0o700)
    lock = os.open(os.path.join(run, "lock"), os.O_RDWR | os.O_CREAT, 0o600)
    if not native.try_lock(lock):
        return ALREADY_RUNNING
    listener = native.listen(run)
    if background:
        native.detach()
    os.ftruncate(lock, 0)
    os.write(lock, b"%d\n" % os.getpid())
    if os.environ.get(HOME_VARIABLE):
        os.environ[HOME_VARIABLE] = os.path.dirname(run)  # it may have been relative
    os.chdir(os.sep)
    native.prepare_daemon()
    import_daemon()
    from skillsyncd import daemon

    return daemon.run(listener.detach())


def import_daemon() -> None:
    gc.disable()  # imports make no garbage, and collecting during them costs a third of the start
    import pydantic

    # The SDK defines hundreds of models, of which a daemon uses a dozen: build each on first use.
    pydantic.BaseModel.model_config["defer_build"] = True
    # These two import the SDK's client and its high-level server, which is a quarter of the start.
    for package in ("mcp", "mcp.server"):
        defer_package(package)
    import skillsyncd.daemon  # noqa: F401

    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    sys.exit(run_daemon(background=True))
