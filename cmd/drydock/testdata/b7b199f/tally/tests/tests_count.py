from tally import count


def test_empty():
    assert count([]) == 0


def test_grows():
    assert count([1]) > count([])
