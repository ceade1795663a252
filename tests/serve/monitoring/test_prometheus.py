"""The files in examples/monitoring, under a real Prometheus."""

import json
import shutil
from pathlib import Path

import httpx2
import pytest

from tests.support.parts.conda_forge import program
from tests.support.parts.process import LOOPBACK, ServerProcess, free_port
from tests.support.waiting import until

pytestmark = pytest.mark.real_parts
EXAMPLE = Path(__file__).parents[3] / "examples" / "monitoring"


@pytest.fixture
def query(scraped, tmp_path):
    shutil.copy(EXAMPLE / "alerts.yml", tmp_path)
    (tmp_path / "token").write_text(scraped.token)
    settings = (EXAMPLE / "prometheus.yml").read_text()
    (tmp_path / "prometheus.yml").write_text(settings.replace("15s", "1s").replace("8765", str(scraped.url.port)))
    port = free_port()
    options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    command = [program("prometheus"), *options, f"--web.listen-address={LOOPBACK}:{port}"]

    def query(expression):
        answer = httpx2.get(f"http://{LOOPBACK}:{port}/api/v1/query", params={"query": expression}, timeout=60)
        return [] if answer.status_code == 503 else answer.raise_for_status().json()["data"]["result"]

    with ServerProcess(command, port, tmp_path / "prometheus.log"):
        until(lambda: query("up == 1"))
        yield query


def test_each_alert_fires_past_its_threshold_and_every_panel_has_data(scraped, query):
    def firing():
        return {each["metric"]["alertname"] for each in query('ALERTS{alertstate="firing"}')}

    def evaluated(calls):
        until(
            lambda: query(
                f"sum(skillsyncd_calls_total) == {calls} and sum(skillsyncd_calls_total offset 3s) == {calls}"
            )
        )

    client = scraped.installation.client()
    for text in ["fine"] * 199 + ["fail"]:
        client.call("seen_echo", text=text)
    evaluated(200)
    assert not firing()  # 0.5% fail

    for _ in range(3):
        client.call("seen_echo", text="fail")
    for each in [client.start("seen_echo", text="slow", seconds=15.1) for _ in range(15)]:
        assert client.finish(each).text == "slow"
    until(lambda: firing() == {"SkillsyncdFailing", "SkillsyncdSlow"})  # 1.8% fail, and 7% are slow

    for panel in json.loads((EXAMPLE / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            values = [each["value"][1] for each in query(target["expr"].replace("$__rate_interval", "5m"))]
            assert values and "NaN" not in values, target
