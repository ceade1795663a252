EAGER = """
# /// script
# [tool.skillsyncd]
# secrets = ["SHOP"]
# ///
from skillsyncd import secret, tool

KEY = secret("SHOP")

@tool
def buy(): ...
"""


def test_a_person_is_pointed_to_a_command_and_a_model_to_a_tool(shared_installation):
    for command in (["call", "nosuch"], ["rate", "nosuch", "3"]):
        assert "use `skillsyncd list`" in shared_installation.cli(*command).stderr
    assert "use find_tools" in shared_installation.client().call("nosuch").text


def test_a_requested_secret_that_is_read_on_loading_needs_only_the_grant(shared_installation):
    shared_installation.skill("eager", EAGER)
    said = shared_installation.cli("call", "buy").stderr
    assert said.count("skillsyncd grant eager") == 1 and "header" not in said
