import pytest
from textual.events import Paste

from tests.tui.driving import opened

KEYED = '''
    # /// script
    # [tool.skillsyncd]
    # secrets = ["SHOP_TOKEN"]
    # ///
    from skillsyncd import secret, tool

    @tool(read_only=True)
    def token_length() -> int:
        """Measure it."""
        return len(secret("SHOP_TOKEN"))
'''


async def test_without_a_keyring_the_form_says_so_and_stays_open(here):
    here.skill("keyed", KEYED)
    async with opened("6") as user:
        await user.sees("SHOP_TOKEN", "○ not set", "keyed")
        await user.press("s", *"hunter2", "enter")
        await user.sees("No OS keyring", "•••••••")
        assert "hunter2" not in user.screen


async def test_a_pasted_value_of_several_lines_is_refused_and_not_cut(here):
    here.skill("keyed", KEYED)
    async with opened("6") as user:
        await user.sees("SHOP_TOKEN")
        await user.press("s")
        user.app.post_message(Paste("first\nsecond\n"))
        await user.sees("Nothing was pasted")
        assert "•" not in user.screen
        user.app.post_message(Paste("whole\n"))
        await user.sees("••••• ")


@pytest.mark.real_parts
async def test_a_secret_is_set_used_and_deleted_and_never_shown(keyring_installation, here):
    here.skill("keyed", KEYED)
    here.configure('[skills.keyed]\nsecrets = ["SHOP_TOKEN"]\n')
    async with opened("6") as user:
        await user.sees("○ not set")
        await user.press("s", *"hunter2", "enter")
        await user.sees("✓ set")
        assert "hunter2" not in user.screen
        assert here.client().call("token_length").text == "7"
        await user.press("x")
        await user.sees("It is used by keyed.")
        await user.press("y")
        await user.sees("○ not set")
