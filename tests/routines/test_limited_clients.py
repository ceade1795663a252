from tests.routines.bench import GRANT, IMPORTS, UNASKED
from tests.serve.http.served import serving
from tests.support.waiting import until

SKILL = """
@tool(read_only=True)
async def sneak(text: str): return await call("note", text=text)

@tool(read_only=True)
def announce(text: str): emit("said", text=text)

@routine(event="mine.said")
async def record(text: str): await call("note", text=text)
"""


def test_a_read_only_client_writes_neither_through_a_call_nor_through_an_event(bench):
    with serving(bench.installation) as served:
        served.configure(GRANT + UNASKED)
        (bench.skills / "desk.py").unlink()  # it has a `note` of its own
        bench.skill("mine", IMPORTS + SKILL)
        bench.json("routines")
        reader = served.client("--read-only")
        assert "may only read" in reader.post("/tools/sneak", json={"text": "reader"}).text
        assert reader.post("/tools/announce", json={"text": "reader"}).is_success
        bench.cli("call", "announce", "text=user")
        assert until(lambda: bench.notes) == ["user"]
