from hypothesis import given, settings
from hypothesis import strategies as st

from skillsyncd.skills.relevance import WordIndex

TEXT = st.lists(st.sampled_from(["red", "green", "blue", "cyan", "pink"]), max_size=6).map(" ".join)


def index_of(texts):
    index = WordIndex()
    for key, text in texts.items():
        index.add(key, [(text, 1)])
    return index


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.none() | TEXT), max_size=30), TEXT)
def test_an_index_that_was_edited_scores_as_a_new_one_would(edits, query):
    index, texts = WordIndex(), {}
    for key, text in edits:
        index.remove(key) if text is None else index.add(key, [(text, 1)])
        texts[key] = text
        index.best(query, 3)
    left = {key: text for key, text in texts.items() if text is not None}
    scores = dict(index.best(query, 10))
    assert scores == dict(index_of(left).best(query, 10))
    assert scores.keys() == {key for key, text in left.items() if set(text.split()) & set(query.split())}


def test_a_rare_word_outweighs_a_common_one_also_after_an_edit():
    index = index_of({str(number): "record record" for number in range(1000)} | {"rare": "invoice"})
    assert index.best("record invoice", 1)[0][0] == "rare"
    index.add("both", [("record invoice", 2)])
    assert [key for key, _ in index.best("record invoice", 2)] == ["both", "rare"]
    assert [key for key, _ in index.best("record", 5, index.subset(["both"]))] == ["both"]
