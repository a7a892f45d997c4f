import pytest
from slugs.text import slugify, words


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Hello, World!", ["hello", "world"]),
        ("Crème brûlée", ["creme", "brulee"]),
        ("...", []),
    ],
)
def test_words(title: str, expected: list[str]) -> None:
    assert words(title) == expected


def test_words_are_joined_by_hyphens() -> None:
    assert slugify("Ships in a dry dock") == "ships-in-a-dry-dock"


def test_a_word_is_never_cut() -> None:
    assert slugify("one two three", limit=10) == "one-two"


def test_a_slug_may_fill_the_limit() -> None:
    assert slugify("one two three", limit=7) == "one-two"
