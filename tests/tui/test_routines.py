from tests.tui.driving import opened

CHIME = '''
    # /// script
    # [tool.skillsyncd]
    # calls = ["calculate"]
    # ///
    from skillsyncd import call, routine

    @routine(every=3600)
    async def chime() -> str:
        """Say the hour."""
        await call("calculate", expression="1 + 1")
        await call("calculate", expression="2 + 2")
        return "dong"
'''


async def test_a_routine_is_granted_run_and_paused_and_its_calls_are_a_tree(here):
    here.skill("bell", CHIME)
    async with opened("5", size=(100, 30)) as user:
        await user.sees("chime", "◆ needs grant", "never", "Say the hour.")
        await user.press("g")
        await user.sees("run by itself", "call the tool calculate")
        await user.press("y")
        await user.sees("● ready")
        await user.press("r")
        await user.sees("History", "✓ ok  manual", "dong")
        await user.press("space")
        await user.sees("‖ paused")
        await user.press("space")
        await user.sees("● ready")
        await user.press("2")
        await user.sees("routine:bell.chime", "├ calculate", "└ calculate")
        assert user.screen.index(" chime ") < user.screen.index("1 + 1") < user.screen.index("2 + 2")
        await user.press("4")
        await user.sees("run by itself: every 3600", "None on offer.")
