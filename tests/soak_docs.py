"""The examples of the pages that take long to run: those on Julia, Numba and TVM."""

import pytest
from manual import check_page, pages_with_examples


@pytest.mark.parametrize("page", pages_with_examples(slow=True))
def test_examples(space, page):
    check_page(space, page)
