"""Slugs: lower-case ASCII words joined by hyphens."""

import re
import unicodedata


def words(title: str) -> list[str]:
    """Return the title's words in lower case, without accents."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return re.findall(r"[a-z0-9]+", plain.lower())


def slugify(title: str, limit: int = 40) -> str:
    """Join as many of the title's words as fit in limit characters."""
    slug = ""
    for word in words(title):
        longer = f"{slug}-{word}" if slug else word
        if len(longer) >= limit:
            break
        slug = longer
    return slug
