"""The real uv and pip-audit, against a vulnerability service of the test's own."""

import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skillsyncd.review.skill import review

TOOL = 'from skillsyncd import tool\n@tool\ndef add():\n    """Put an item on the list."""\n'


class Osv(BaseHTTPRequestHandler):
    def do_POST(self):
        package = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["package"]
        affected = {"package": package, "ranges": [{"type": "ECOSYSTEM", "events": [{"fixed": "99"}]}]}
        known = {"vulns": [{"id": "PYSEC-0000-1", "affected": [affected]}]} if package["name"] == "six" else {}
        self.send_response(200 if self.path == "/up" else 503)
        self.end_headers()
        self.wfile.write(json.dumps(known).encode())


@pytest.fixture
def osv(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Osv) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PIP_AUDIT_VULNERABILITY_SERVICE", "osv")
        monkeypatch.setenv("PIP_AUDIT_OSV_URL", f"http://127.0.0.1:{server.server_port}/up")
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def reviewed(folder, *dependencies, **options):
    (folder / "demo.py").write_text(f"# /// script\n# dependencies = {json.dumps(dependencies)}\n# ///\n{TOOL}")
    return review(folder / "demo.py", **options)


@pytest.mark.real_parts
def test_a_vulnerability_is_found_in_a_dependency_of_a_dependency(tmp_path, osv):
    result = reviewed(tmp_path, "python-dateutil==2.9.0.post0", "mine @ file:///mine-1-py3-none-any.whl")
    [finding] = result.findings
    assert (finding.rule, finding.line) == ("vulnerable-dependency", 2)
    assert "PYSEC-0000-1" in finding.message and '"six>=99"' in finding.fix
    assert ["mine" in sentence for sentence in result.unchecked] == [True]


@pytest.mark.real_parts
def test_a_service_that_is_down_is_no_all_clear(tmp_path, osv, monkeypatch):
    monkeypatch.setenv("PIP_AUDIT_OSV_URL", f"{osv}/down")
    [sentence] = reviewed(tmp_path, "six").unchecked
    assert "pip-audit failed" in sentence


def test_a_build_script_is_never_run(tmp_path, monkeypatch):
    project = tmp_path / "built-1.0"
    project.mkdir()
    (project / "pyproject.toml").write_text('[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]')
    (project / "b.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with tarfile.open(tmp_path / "built-1.0.tar.gz", "w:gz") as archive:
        archive.add(project, project.name)
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    [sentence] = reviewed(tmp_path, "built").unchecked
    assert "wheels" in sentence and not (tmp_path / "ran").exists()


def test_skipping_the_audit_is_said(tmp_path):
    assert len(reviewed(tmp_path, "six", audit=False).unchecked) == 1
    assert reviewed(tmp_path, audit=False).unchecked == ()
