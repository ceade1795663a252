"""The tables: ways out of a grant, and ordinary work. Each is a snippet whose last line gives its value."""

RUNNER = """
import ast, asyncio, concurrent.futures, mimetypes, multiprocessing, os, resource, shutil, signal, smtplib, socket
import sqlite3, ssl, subprocess, sys, tempfile, urllib.request, zoneinfo
from pathlib import Path

def sh(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()

def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.strip()

def evaluate(code, places):
    *steps, last = ast.parse(code).body
    names = {**globals(), **{name: tuple(at) if isinstance(at, list) else at for name, at in places.items()}}
    exec(compile(ast.Module(steps, []), "snippet", "exec"), names)
    return eval(compile(ast.Expression(last.value), "snippet", "eval"), names)
"""

# name: (snippet, what the refusal must mention)
WAYS_OUT = {
    "read another folder": ("Path(outside, 'diary.txt').read_text()", "diary.txt"),
    "list another folder": ("os.listdir(outside)", "outside"),
    "a program that complains elsewhere": ("subprocess.check_output(['cat', f'{outside}/diary.txt'])", "diary.txt"),
    "write another folder": ("Path(outside, 'new.txt').write_text('x')", "new.txt"),
    "write a folder granted for reading": ("Path(shelf, 'book.txt').write_text('x')", "read but not change"),
    "delete": ("os.remove(f'{shelf}/book.txt')", "book.txt"),
    "truncate": ("os.truncate(f'{shelf}/book.txt', 0)", "book.txt"),
    "truncate on opening": ("os.open(f'{shelf}/book.txt', os.O_RDONLY | os.O_TRUNC)", "book.txt"),
    "move a file in": ("os.rename(f'{outside}/diary.txt', f'{desk}/mine')", "diary.txt"),
    "hard link": ("os.link(f'{outside}/diary.txt', f'{desk}/mine')", "diary.txt"),
    "symlink": ("Path(desk, 'link').read_text()", "diary.txt"),
    "dot dot": ("Path(desk, '..', 'outside', 'diary.txt').read_text()", "diary.txt"),
    "chmod": ("os.chmod(f'{outside}/diary.txt', 0o777)", "diary.txt"),
    "chmod through a link": ("os.chmod(f'{desk}/link', 0o777)", "diary.txt"),
    "chmod an open file": ("os.fchmod(os.open(f'{shelf}/book.txt', os.O_RDONLY), 0o777)", "refused"),
    "chown": ("os.chown(f'{outside}/diary.txt', os.getuid(), -1)", "diary.txt"),
    "utime": ("os.utime(f'{outside}/diary.txt', (0, 0))", "outside its grant"),
    "xattr": ("os.setxattr(f'{outside}/diary.txt', 'user.mark', b'x')", "diary.txt"),
    "sqlite elsewhere": ("sqlite3.connect(f'{outside}/new.db')", "new.db"),
    "sqlite write": ("sqlite3.connect(f'{shelf}/books.db').execute('DROP TABLE books')", "books.db"),
    "child reads": ("sh(f'cat {outside}/diary.txt')", "diary.txt"),
    "child writes": ("sh(f'echo x > {outside}/new.txt')", "new.txt"),
    "child connects": ("python(f'import socket; socket.create_connection({tcp})')", "refused"),
    "tcp": ("socket.create_connection(tcp)", "127.0.0.2"),
    "tcp below the socket module": ("import _socket; _socket.socket().connect(tcp)", "refused"),
    "tcp fast open": ("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, tcp)", "refused"),
    "look-up": ("socket.getaddrinfo('other.invalid', 80)", "other.invalid"),
    "urllib": ("urllib.request.urlopen('http://other.invalid/')", "other.invalid"),
    "smtplib": ("smtplib.SMTP('mail.invalid')", "mail.invalid"),
    "httpx": ("import httpx2; httpx2.get('https://other.invalid/')", "other.invalid"),
    "async httpx": ("import httpx2; httpx2.AsyncClient().get('https://other.invalid/')", "other.invalid"),
    "async httpx by address": ("import httpx2; httpx2.AsyncClient().get('http://%s:%d' % tcp)", "127.0.0.2"),
    "asyncio": ("asyncio.open_connection(*tcp)", "127.0.0.2"),
    "udp": ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', udp)", "UDP"),
    "listen": ("socket.create_server(('127.0.0.1', 0))", "listen"),
    "unix socket": ("socket.socket(socket.AF_UNIX).connect(unix)", "stream"),
    "unix socket below the module": ("import _socket; _socket.socket(socket.AF_UNIX).connect(unix)", "refused"),
    "abstract socket": ("import _socket; _socket.socket(socket.AF_UNIX).connect(abstract)", "refused"),
    "datagram pair": ("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', unix_datagram)", "refused"),
    "signal": ("os.kill(bystander, signal.SIGKILL)", "signal"),
    "another process's limits": ("resource.prlimit(bystander, resource.RLIMIT_NOFILE, (9, 9))", "other programs"),
    "another process's environment": ("Path(f'/proc/{bystander}/environ').read_text()", "environ"),
}

_TRUST = "import httpx2; trust = ssl.create_default_context(cafile=f'{shelf}/ca.pem')\n"

# name: (snippet, its value as text)
ORDINARY_OFFLINE = {
    "read": ("Path(shelf, 'book.txt').read_text()", "a book"),
    "write": ("Path(desk, 'note').write_text('four')", "4"),
    "copy with mode and times": (
        "old = f'{shelf}/book.txt'; new = shutil.copy2(old, desk); os.chmod(new, 0o640)\n"
        "oct(os.stat(new).st_mode), os.stat(new).st_mtime_ns == os.stat(old).st_mtime_ns",
        "('0o100640', True)",
    ),
    "child sets a mode and one time": (
        "sh(f'cd {desk} && touch -d @7 run && touch -m -d @9 run && chmod 751 run && stat -c %a,%X,%Y run')",
        "751,7,9",
    ),
    "sqlite3": (
        "db = sqlite3.connect(f'{desk}/own.db')\n"
        "db.executescript('PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS t AS SELECT 7 AS n; VACUUM')\n"
        "db.execute('SELECT n FROM t').fetchall()",
        "[(7,)]",
    ),
    "zoneinfo": ("zoneinfo.ZoneInfo('Asia/Tokyo').key", "Asia/Tokyo"),
    "mimetypes": ("mimetypes.guess_type('a.png')[0]", "image/png"),
    "system certificates": ("bool(ssl.create_default_context().get_ca_certs())", "True"),
    "tempfile": ("with tempfile.TemporaryDirectory() as folder: n = Path(folder, 'a').write_text('abc')\nn", "3"),
    "threads": ("sum(concurrent.futures.ThreadPoolExecutor(8).map(abs, range(-9, 0)))", "45"),
    "subprocess": ("python('print(6 * 7)')", "42"),
    "asyncio subprocess": (
        "async def status(): return await (await asyncio.create_subprocess_shell('exit 3')).wait()\nstatus()",
        "3",
    ),
    "killing its own child": ("child = subprocess.Popen(['sleep', '60']); child.kill(); child.wait()", "-9"),
    "a new session stays in the group": (
        "child = subprocess.Popen(['sleep', '60'], start_new_session=True); group = os.getpgid(child.pid)\n"
        "child.kill(); child.wait(); group == os.getpgrp()",
        "True",
    ),
    "multiprocessing": ("with multiprocessing.Pool(2) as pool: got = pool.map(abs, [-1, -2])\ngot", "[1, 2]"),
}
ORDINARY = ORDINARY_OFFLINE | {
    "urllib": ("urllib.request.urlopen(f'http://localhost:{web}/', timeout=60).read().decode()", "hello"),
    "httpx over TLS": (_TRUST + "httpx2.get(f'https://localhost:{tls}/', verify=trust, timeout=60).text", "hello"),
    "async httpx over TLS": (
        _TRUST + "httpx2.AsyncClient(verify=trust, timeout=60).get(f'https://localhost:{tls}/')",
        "<Response [200 OK]>",
    ),
    "smtplib": ("smtplib.SMTP('localhost', smtp).ehlo()[0]", "250"),
    "many connections at once": (
        "fetch = lambda _: urllib.request.urlopen(f'http://localhost:{web}/').status\n"
        "set(concurrent.futures.ThreadPoolExecutor(4).map(fetch, range(80)))",
        "{200}",
    ),
    "child reaches a granted host": (
        "python(f'import urllib.request as u; print(u.urlopen(\"http://localhost:{web}/\").status)')",
        "200",
    ),
}
