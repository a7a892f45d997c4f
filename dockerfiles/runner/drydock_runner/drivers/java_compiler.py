"""Compiles what a patch changed, and what depends on that, in a waiting JVM."""

import os
from typing import Dict, Iterable, List, Optional, Set

from .. import workspace
from ..protocol import TMP, WORK, Message, Reporter
from .java_classfile import ClassFile, parse
from .java_machine import Machine
from .java_project import JAVA, Project, image_copy, read, relative

# No build reads these, unless they are among its resources.
_DOCUMENTS = (".md", ".adoc", ".rst")
# Constants that feed one another settle in a few rounds.
_MAX_ROUNDS = 20


class NeedsBuildToolError(Exception):
    """The change is one that only the project's own build can be trusted with."""


def _simple(name: str) -> str:
    """The name by which source code refers to a class."""
    return name.rpartition("/")[2].rstrip("$").rpartition("$")[2]


def _options(unit: Message) -> List[str]:
    return [*unit["options"], "-proc:none", "-implicit:none"]


def _class_path(unit: Message) -> List[str]:
    entries = dict.fromkeys([unit["output"], *unit["classpath"]])
    return [path for entry in entries for path in ([entry, image_copy(entry)] if entry.startswith(WORK) else [entry])]


def warm_up(machine: Machine, unit: Message) -> None:
    """Compile a sample of our own, which loads javac and opens the unit's jars."""
    output = TMP + "/.warm-up"
    os.mkdir(output)
    jars = [entry for entry in unit["classpath"] if not entry.startswith(WORK)]
    for _ in machine.call("compile", _options(unit), jars, [output], [JAVA + "/Sample.java"], []):
        pass
    # Tests must find the same files whether or not there was time for this.
    workspace.remove(output)


class Compilation:
    """One patch's compilation. Class files are named by their paths in the tree."""

    def __init__(self, project: Project, machine: Machine, report: Reporter) -> None:
        self._project, self._machine, self._report = project, machine, report
        #: The class files written for the patch, and those of the image that are out of date.
        self.fresh: Set[str] = set()
        self.stale: Set[str] = set()
        #: The copies of changed resources, relative to the tree.
        self.copied: List[str] = []
        #: The classes whose interface has changed, and the words that their users' source must hold.
        self._changed: Set[str] = set()
        self._words: Set[str] = set()

    def run(self, changed: List[str]) -> bool:
        pending: List[Set[str]] = [set() for _ in self._project.units]
        for path in changed:
            self._assign(path, pending)
        # The build's order puts each unit after those that it depends on.
        altered: Set[str] = set()
        for unit, sources in zip(self._project.units, pending):
            if not altered.isdisjoint(unit["classpath"]):
                sources |= self._dependents(unit)
            for _ in range(_MAX_ROUNDS):
                before = {
                    name: self._parse(unit, name) for source in sources for name in unit["classes"].get(source, ())
                }
                if sources and not self._compile(unit, sources):
                    return False
                if not self._compare(unit, sources, before):
                    break
                altered.add(unit["output"])
                dependents = self._dependents(unit)
                # Those just compiled have seen one another's new interfaces.
                if dependents <= sources:
                    break
                sources |= dependents
            else:
                raise NeedsBuildToolError
        return True

    def _assign(self, path: str, pending: List[Set[str]]) -> None:
        """Give a source file to its units, or copy a resource as the build would."""
        file, handled = f"{WORK}/{path}", False
        if path.endswith(".java") and not path.endswith("-info.java"):
            for unit, sources in zip(self._project.units, pending):
                within = not unit["filtered"] and any(file.startswith(folder + "/") for folder in unit["sources"])
                if path in unit["classes"] or within and not os.path.lexists(f"/opt/tree/{path}"):
                    sources.add(path)
                    handled = True
        elif path in self._project.copies:
            data = read(file)
            # The build may be one that fills in placeholders.
            handled = data is not None and b"${" not in data
            for copy in self._project.copies[path]:
                with open(f"{WORK}/{copy}", "wb") as stream:
                    stream.write(data or b"")
                self.copied.append(copy)
        else:
            handled = path.endswith(_DOCUMENTS) and "src" not in path.split("/")
        if not handled:
            raise NeedsBuildToolError

    def _read(self, unit: Message, name: str) -> bytes:
        file = f"{unit['output']}/{name}.class"
        return read(file if file in self.fresh else image_copy(file)) or b""

    def _parse(self, unit: Message, name: str) -> Optional[ClassFile]:
        return parse(self._read(unit, name))

    def _compile(self, unit: Message, sources: Set[str]) -> bool:
        if not unit["direct"]:
            raise NeedsBuildToolError
        output, classes = unit["output"], unit["classes"]
        for source in sources:
            for file in (f"{output}/{name}.class" for name in classes.pop(source, ())):
                self.stale.add(file)
                if file in self.fresh:
                    self.fresh.remove(file)
                    os.unlink(file)
        files = [f"{WORK}/{source}" for source in sorted(sources) if os.path.exists(f"{WORK}/{source}")]
        if not files:
            return True
        ok, others = False, {name: source for source, names in classes.items() for name in names}
        for kind, *fields in self._machine.call(
            "compile", _options(unit), _class_path(unit), [output], files, map(image_copy, self.stale)
        ):
            if kind == "diagnostic":
                print(f"{relative(fields[0])}:{fields[1]}: error: {fields[2]}")
                self._report.diagnostic(relative(fields[0]), int(fields[1]), fields[2])
            elif kind == "class":
                name = fields[0].replace(".", "/")
                classes.setdefault(relative(fields[1]), []).append(name)
                self.fresh.add(f"{output}/{name}.class")
            else:
                ok = fields[0] == "ok"
        # A class that two files declare is an error only if javac sees both.
        twins = {others[name] for source in sources for name in classes.get(source, ()) if name in others}
        return self._compile(unit, sources | twins) if ok and twins else ok

    def _compare(self, unit: Message, sources: Set[str], before: Dict[str, Optional[ClassFile]]) -> bool:
        """Note how the sources' classes differ from before, and say whether other files can tell."""
        after = {name: self._parse(unit, name) for source in sources for name in unit["classes"].get(source, ())}
        differs = False
        for name in before.keys() | after.keys():
            old, new = (c if c and not c.is_local else None for c in (before.get(name), after.get(name)))
            if (old and old.api) == (new and new.api):
                continue
            differs = True
            self._changed.add(name)
            self._words.add(_simple(name))
            # A copied constant leaves no trace of its class in the class that uses it.
            constants = [set(c.constants.items()) if c else set() for c in (old, new)]
            self._words.update(field for field, _ in constants[0] ^ constants[1])
        return differs

    def _dependents(self, unit: Message) -> Set[str]:
        """The unit's sources that mention a changed class or constant, or a subclass of such a class."""
        code = {name: self._read(unit, name) for names in unit["classes"].values() for name in names}
        users: Set[str] = set()
        news = set(self._changed)
        while news:
            marks = [name.encode() for name in news]
            users.update(name for name, data in code.items() if _holds(data, marks))
            parsed = (parse(code[name]) for name in users - self._changed)
            news = {c.name for c in parsed if c and not self._changed.isdisjoint(c.supertypes)}
            self._changed |= news
            self._words.update(_simple(name) for name in news if not _simple(name)[:1].isdigit())
        # The encoding of a name that is not ASCII is unknown, so every file may hold it.
        words = [word.encode() if len(word.encode()) == len(word) else b"" for word in self._words]
        return {
            source
            for source, names in unit["classes"].items()
            if not users.isdisjoint(names) or _holds(read(f"{WORK}/{source}") or b"", words)
        }


def _holds(data: bytes, marks: Iterable[bytes]) -> bool:
    return any(mark in data for mark in marks)
