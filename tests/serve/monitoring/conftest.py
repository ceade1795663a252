import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

SKILL = '''
import asyncio
from skillsyncd import ToolError, tool

@tool(read_only=True)
async def seen_echo(text: str, seconds: float = 0) -> str:
    """Say it back."""
    await asyncio.sleep(seconds)
    if text == "fail":
        raise ToolError("As asked.")
    return text

@tool
def seen_write() -> str:
    """Write nothing."""
    return "written"
'''


class Scraped:
    """An installation with metrics on, and the skill above."""

    settings = "[http]\nlisten = 0\n[metrics]\nenabled = true\n"

    def __init__(self, installation):
        self.installation, self.source = installation, SKILL
        installation.configure(self.settings)
        self.token = installation.json("token", "create", "prometheus", "--read-only")["token"]
        self.url = httpx2.URL(installation.json("status")["http"]).copy_with(path="/metrics")
        installation.skill("seen", SKILL)

    def get(self):
        return httpx2.get(self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=60)

    def samples(self, name, **labels):
        families = text_string_to_metric_families(self.get().raise_for_status().text)
        found = [each for family in families for each in family.samples if each.name == f"skillsyncd_{name}"]
        return [each for each in found if labels.items() <= each.labels.items()]

    def sum(self, name, **labels):
        return sum(each.value for each in self.samples(name, **labels))


@pytest.fixture
def scraped(installation):
    return Scraped(installation)
