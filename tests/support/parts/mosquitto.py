"""A real mosquitto broker."""

import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.parts.process import LOOPBACK, ServerProcess, free_port


@contextmanager
def mosquitto(folder: Path, *, login=None, acl=None, certificate: Path | None = None):
    """Yields the `ServerProcess`. `login` is (user, password), `acl` the text of an ACL file, and `certificate` a PEM
    file with a key and its chain, for TLS."""
    program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")
    assert program, "install mosquitto, as with `apt-get install mosquitto`"
    port = free_port()
    lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {port} {LOOPBACK}"]
    lines.append(f"allow_anonymous {'false' if login else 'true'}")
    if login:
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", *login], check=True)
        lines.append(f"password_file {folder / 'passwords'}")
    if acl:
        (folder / "acl").write_text(acl)
        lines.append(f"acl_file {folder / 'acl'}")
    if certificate:
        lines += [f"certfile {certificate}", f"keyfile {certificate}"]
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with ServerProcess([program, "-c", folder / "mosquitto.conf"], port, folder / "mosquitto.log") as process:
        yield process
