import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsyncd.skills.relevance import WordIndex

TEXT = st.lists(st.sampled_from(["red", "red", "red", "green", "green", "blue", "cyan", "pink"]), max_size=6).map(
    " ".join
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(TEXT, min_size=1, max_size=40), TEXT, st.integers(1, 5))
def test_cutting_the_search_short_never_changes_the_best_scores(texts, query, count):
    index = WordIndex()
    for number, text in enumerate(texts):
        index.add(str(number), [(text, 1)])
    exhaustive = [score for _, score in index.best(query, len(texts) + 1)]
    assert [score for _, score in index.best(query, count)] == pytest.approx(exhaustive[:count])
