"""Every expression of the list counts at Julia's prompt as @allocations does. See scripts/soak."""

import pytest
from test_prompt import EXPRESSIONS, INCOMPARABLE, compare_at_the_prompt

PARTS = 4


@pytest.mark.parametrize("part", range(PARTS))
def test_all_expressions(space, julia, part):
    assert len(EXPRESSIONS) >= 200
    compare_at_the_prompt(space, julia, (EXPRESSIONS + INCOMPARABLE)[part::PARTS]).leave()
