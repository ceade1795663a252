import pytest

from skillsyncd import tool


def test_a_misspelled_option_is_told_the_real_ones():
    with pytest.raises(TypeError, match="no option `readonly`: it takes read_only, "):
        tool(readonly=True)
