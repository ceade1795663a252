import json

# Tokenisers take three characters or more to a token of compact JSON in English.
CHARACTERS_A_TOKEN = 3


def test_all_default_tools_fit_in_5000_tokens_and_those_that_need_setting_up_are_not_listed(installation):
    tools = installation.client().tools()
    assert len(json.dumps(list(tools.values()), separators=(",", ":"))) < 5000 * CHARACTERS_A_TOKEN
    assert {"read_file", "query_database", "calculate", "get_weather"} <= tools.keys()
    waiting = {each["name"]: each["tools"] for each in installation.json("list") if each["state"] == "needs_setup"}
    assert waiting == {"calendar": [], "home": [], "mail": [], "mqtt": []}
