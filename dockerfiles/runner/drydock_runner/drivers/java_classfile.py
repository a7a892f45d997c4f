"""Reads from a class file what other classes can depend on."""

from typing import Any, Dict, List, Optional, Tuple

_PRIVATE, _SYNTHETIC = 0x2, 0x1000
# The size of each kind of constant, but for text.
_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}
# Attributes that mean nothing to the compiler when it compiles another class.
_INTERNAL = {"Code", "SourceFile", "BootstrapMethods", "NestMembers", "NestHost", "Record", "MethodParameters"}
_DISPLAY_NAME = b"Lorg/junit/jupiter/api/DisplayName;"


class ClassFile:
    """A class's name ("pkg/Outer$Inner"), source file's name, supertypes and interface."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 8
        self._pool = self._read_pool()
        flags = self._number()
        self.name = self._text(self._number())
        parent = self._number()
        self.supertypes = [self._text(index) for index in [parent, *self._numbers()] if index]
        self.source = ""
        #: Whether no other source file can name the class.
        self.is_local = bool(flags & _SYNTHETIC)
        #: The values that the compiler copies into their users, by field.
        self.constants: Dict[str, bytes] = {}
        fields = self._members(True)
        methods = self._members(False)
        attributes = self._attributes("")
        #: The names of the methods that are not private.
        self.methods = {name for name, _ in methods}
        #: The text of JUnit 5's @DisplayName on the class, if any.
        self.display_name = ""
        for kind, values in attributes.get("RuntimeVisibleAnnotations", ()):
            if kind == _DISPLAY_NAME:
                self.display_name = _decode(dict(values)[b"value"][0])
        #: Equal for two versions of a class if all else compiles to the same against both.
        self.api = (flags, self.supertypes, fields, methods, attributes)

    def _number(self) -> int:
        self._at += 2
        return self._data[self._at - 2] << 8 | self._data[self._at - 1]

    def _numbers(self) -> List[int]:
        return [self._number() for _ in range(self._number())]

    def _read_pool(self) -> List[Tuple[int, bytes]]:
        data, count = self._data, self._number()
        pool, at = [(0, b"")], self._at
        while len(pool) < count:
            tag = data[at]
            start = at + (3 if tag == 1 else 1)
            at = start + (data[at + 1] << 8 | data[at + 2] if tag == 1 else _SIZES[tag])
            pool.append((tag, data[start:at]))
            if tag in (5, 6):
                pool.append((0, b""))
        self._at = at
        return pool

    def _value(self, index: int) -> bytes:
        tag, value = self._pool[index]
        return self._value(value[0] << 8 | value[1]) if tag in (7, 8) else value

    def _text(self, index: int) -> str:
        return self._value(index).decode("utf-8", "replace")

    def _members(self, fields: bool) -> Dict[Tuple[str, str], Any]:
        members = {}
        for _ in range(self._number()):
            flags, name, descriptor = self._number(), self._text(self._number()), self._text(self._number())
            attributes = self._attributes(name)
            # A private field counts, since it can hide an inherited one.
            if not flags & _SYNTHETIC and (fields or not flags & _PRIVATE) and name != "<clinit>":
                members[name, descriptor] = (flags, attributes)
        return members

    def _attributes(self, owner: str) -> Dict[str, Any]:
        found: Dict[str, Any] = {}
        for _ in range(self._number()):
            name = self._text(self._number())
            size = self._number() << 16 | self._number()
            end = self._at + size
            if name == "SourceFile":
                self.source = self._text(self._number())
            elif name == "EnclosingMethod":
                self.is_local = True
            elif name == "ConstantValue":
                found[name] = self.constants[owner] = self._value(self._number())
            elif name == "Signature":
                found[name] = self._value(self._number())
            elif name in ("Exceptions", "PermittedSubclasses"):
                found[name] = [self._value(index) for index in self._numbers()]
            elif name == "InnerClasses":
                rows = [[self._number() for _ in range(4)] for _ in range(self._number())]
                own = [row for row in rows if self.name in (self._text(row[0]), self._text(row[1]))]
                found[name] = sorted((self._value(row[0]), row[3]) for row in own)
            elif name in ("RuntimeVisibleAnnotations", "RuntimeInvisibleAnnotations"):
                found[name] = [self._annotation() for _ in range(self._number())]
            elif name == "AnnotationDefault":
                found[name] = self._element()
            elif name not in _INTERNAL:
                found[name] = True
            self._at = end
        return {name: value for name, value in found.items() if value != []}

    def _annotation(self) -> Any:
        kind = self._value(self._number())
        return kind, [(self._value(self._number()), self._element()) for _ in range(self._number())]

    def _element(self) -> Any:
        tag = chr(self._data[self._at])
        self._at += 1
        if tag == "@":
            return self._annotation()
        if tag == "[":
            return [self._element() for _ in range(self._number())]
        return [self._value(self._number()) for _ in range(2 if tag == "e" else 1)]


def _decode(text: bytes) -> str:
    """Class files spell a character beyond U+FFFF as the two halves that UTF-16 has for it."""
    halves = text.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse(data: bytes) -> Optional[ClassFile]:
    """Return None for what is no class file, such as a broken one among a project's test data."""
    try:
        return ClassFile(data) if data.startswith(b"\xca\xfe\xba\xbe") else None
    except (LookupError, RecursionError, UnicodeError):
        return None
