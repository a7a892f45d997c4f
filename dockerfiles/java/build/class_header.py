"""Reads the little that the build must know of a class file. The runner has a full reader of its own."""

import io
from typing import Dict, NamedTuple, Optional

# The size of each kind of constant (JVM specification, 4.4), but for text.
_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}
_TEXT = 1
_INTERFACE_OR_ABSTRACT = 0x600


class Header(NamedTuple):
    name: str  # "pkg/Outer$Inner"
    source: str  # "Outer.java", or "" if it was not compiled in
    is_abstract: bool


def parse(data: bytes) -> Optional[Header]:
    """Return None for what is no class file, such as a broken one among a project's test data."""
    try:
        return _read(io.BytesIO(data[8:])) if data.startswith(b"\xca\xfe\xba\xbe") else None
    except LookupError:
        return None


def _read(stream: io.BytesIO) -> Header:
    def number() -> int:
        pair = stream.read(2)
        return pair[0] << 8 | pair[1]

    def text(index: bytes) -> str:
        return pool[int.from_bytes(index, "big")].decode("utf-8", "replace")

    def attributes() -> Dict[str, bytes]:
        found = {}
        for _ in range(number()):
            name = text(stream.read(2))
            found[name] = stream.read(number() << 16 | number())
        return found

    pool, count = [b""], number()
    while len(pool) < count:
        tag = stream.read(1)[0]
        pool.append(stream.read(number() if tag == _TEXT else _SIZES[tag]))
        if _SIZES.get(tag) == 8:
            pool.append(b"")  # A long or a double takes two places.
    flags, name, _superclass = number(), text(pool[number()]), number()
    stream.read(2 * number())  # The interfaces.
    for _kind in ("fields", "methods"):
        for _ in range(number()):
            stream.read(6)
            attributes()
    return Header(name, text(attributes().get("SourceFile", b"")), bool(flags & _INTERFACE_OR_ABSTRACT))
