from tests.tui.driving import SHOP, opened


async def test_a_clients_write_waits_is_approved_in_the_tui_happens_once_and_is_logged(here):
    here.skill("shop", SHOP)
    client = here.client(name="claude")
    async with opened() as user:
        call = client.start("add_item", name="milk")
        await user.sees("claude wants to run add_item", "a to answer")
        assert client.call("list_items").json == []
        await user.press("a")
        await user.sees("+milk", "It can be undone.", " left")
        await user.answers("y")
        await user.sees("Nothing is waiting.")
        assert client.finish(call).text == "Added milk."
        await user.clicks("Calls")
        await user.sees("add_item ✎", "✓ ok")
    assert client.call("list_items").json == ["milk"]
    [row] = [each for each in here.json("log") if each["tool"] == "add_item"]
    assert (row["status"], row["client"], row["approved_via"]) == ("ok", "claude", "tui")
