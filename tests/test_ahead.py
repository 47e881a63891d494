import pytest

from engine.ahead import one_ahead


def test_items_and_then_the_error_come_in_order():
    def items():
        yield from (0, 1)
        raise ValueError("third")

    ahead = one_ahead(items())
    assert (next(ahead), next(ahead)) == (0, 1)
    with pytest.raises(ValueError, match="third"):
        next(ahead)


def test_no_more_than_one_is_made_in_advance():
    items = iter(range(10))
    ahead = one_ahead(items)
    assert next(ahead) == 0
    ahead.close()
    assert next(items) == 2
