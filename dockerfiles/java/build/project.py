"""Builds the tree in /work, and records in project.json what the test drivers must know of it.

Class files move to a read-only place, so that they are neither copied for each test run
nor open to change by one.
"""

import json
import os
import re
import shutil
import sys
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, Iterator, List, Set

import class_header
import models
import repositories
import tools
from models import Model, Record
from tools import WORK

CLASSES = Path("/opt/java/classes")
JAR_INDEX = Path("/opt/java/jar-packages")
ANT_FILE = Path("/opt/java/build.xml")
# What builds leave behind that no test reads, and that differs from one build to the next.
_LITTER = re.compile(
    r"\.(jar|war|ear|zip|log)$|(^|/)(\.gradle|\.kotlin|build/(tmp|reports|test-results)|"
    r"maven-status|maven-archiver|surefire|(surefire|failsafe)-reports|META-INF/maven)/|/META-INF/MANIFEST\.MF$"
)
_FRAMEWORK = re.compile(r"junit/framework/Test\.class|org/junit/Test\.class|org/hamcrest/(Matcher|Matchers)\.class")


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in sorted(os.walk(folder)):
        yield from (Path(parent, name) for name in sorted(names))


def _relative(path: object) -> str:
    return os.path.relpath(str(path), WORK)


def _build(plan: Record) -> Model:
    tool = plan.get("tool")
    if not tool:
        units, suites = models.layout(plan["layout"])
        ANT_FILE.write_text(models.ant_file(plan["layout"], units))
        ok, output = tools.run(plan["compile"], dict(os.environ), [])
        if not ok:
            sys.exit(tools.explain(plan["compile"], output))
        return units, suites
    if tool == "gradle":
        tools.GRADLE_MODEL.touch()
        for command in plan["probes"]:
            tools.build(tool, command)
        return models.gradle(tools.GRADLE_MODEL.read_text())
    planted = {folder for folder in WORK.rglob("src/test/java") if (folder.parents[2] / "pom.xml").exists()}
    tools.plant_probes(planted)
    log = "".join(tools.build(tool, command) for command in plan["probes"])
    folders = [[Path(f) for f in unit["sources"] if os.path.isdir(f)] for unit in models.maven(log)[0] if unit["test"]]
    unusual = [own[0] for own in folders if own and planted.isdisjoint(own) and any(own[0].rglob("*.java"))]
    if unusual:
        tools.plant_probes(unusual)
        log += tools.build(tool, plan["test"])
    tools.remove_probes()
    return models.maven(log)


def _names_in(jar: str) -> List[str]:
    try:
        # Class paths name the tree's own jars where they will be once the tree is stored.
        with zipfile.ZipFile(re.sub(r"^/opt/tree/", f"{WORK}/", jar)) as archive:
            return archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return []


class ClassPaths:
    """Rewrites class paths so that they hold nothing that a patch would leave out of date."""

    def __init__(self, units: List[Record], original: Set[str]) -> None:
        self._units, self._original, self._installed = units, original, repositories.installed()
        self.problem = ""

    def rewrite(self, classpath: List[str]) -> List[str]:
        return list(dict.fromkeys(new for entry in classpath for new in self._entries(Path(entry))))

    def _entries(self, entry: Path) -> List[str]:
        if not entry.exists():
            return []
        if entry.is_dir() or not (WORK in entry.parents or entry.parent in self._installed):
            return [str(entry)]
        if _relative(entry) in self._original:
            return [f"/opt/tree/{_relative(entry)}"]
        # A module's jar stands for the folders that it was packed from.
        names = {name for name in _names_in(str(entry)) if name.endswith(".class") and tools.PROBE not in name}
        owners = [u for u in self._units if any(Path(u["output"], name).exists() for name in names)]
        if not all(any(Path(u["output"], name).exists() for u in owners) for name in names) or not names:
            self.problem = f"the build makes {entry.name} from more than its own classes"
        return [
            folder for u in owners for folder in (u["output"], u.get("resources")) if folder and os.path.isdir(folder)
        ]


def _index(unit: Record) -> None:
    """Find the source of each class, and note what keeps the unit from being compiled directly."""
    by_name = defaultdict(list)
    for folder in unit["sources"]:
        for source in _files(Path(folder)):
            by_name[source.name].append(source)
    classes = defaultdict(list)
    for file in _files(Path(unit["output"])):
        parsed = class_header.parse(file.read_bytes()) if file.suffix == ".class" else None
        if parsed is None or file != Path(unit["output"], parsed.name + ".class"):
            continue
        package, _, simple = parsed.name.rpartition("/")
        found = by_name.get(parsed.source or simple.partition("$")[0] + ".java", [])
        usual = [s for s in found if any(s.parent == Path(folder, package) for folder in unit["sources"])]
        for source in usual or [s for s in found if _package(s) == package]:
            classes[_relative(source)].append(parsed.name)
    unit["classes"] = classes
    processes = any(
        "META-INF/services/javax.annotation.processing.Processor" in _names_in(jar) for jar in unit["classpath"]
    )
    plugins = any(re.match(r"-(Xplugin|J|-module|-add|-patch|processor)", option) for option in unit["options"])
    foreign = any(name.endswith((".kt", ".groovy", ".scala", ".aj")) for name in by_name)
    unit["direct"] = unit["direct"] and not (processes and "-proc:none" not in unit["options"] or plugins or foreign)


def _package(source: Path) -> str:
    declared = re.search(rb"^\s*package\s+([\w.]+)", source.read_bytes(), re.MULTILINE)
    return declared[1].decode().replace(".", "/") if declared else ""


def _frameworks(classpath: List[str]) -> List[str]:
    """The jars with the test framework: the project's own, then what it leaves to its build tool."""
    jars = [jar for jar in classpath if re.match(r"junit|opentest4j|apiguardian", os.path.basename(jar))]
    jars = [jar for jar in classpath if jar in jars or any(map(_FRAMEWORK.fullmatch, _names_in(jar)))]
    for part, like in (
        ("platform-launcher", "platform-commons"),
        ("platform-engine", "platform-commons"),
        ("jupiter-engine", "jupiter-api"),
    ):
        versions = re.findall(rf"/junit-{like}-([^/]+)\.jar", "\n".join(classpath))
        if versions and not any(f"/junit-{part}-" in jar for jar in classpath):
            found = sorted(
                jar
                for root in (repositories.MAVEN, Path("/opt/gradle/lib"))
                for jar in root.rglob(f"junit-{part}-*.jar")
            )
            jars += map(str, ([jar for jar in found if jar.stem.endswith(versions[0])] or found)[-1:])
    return list(dict.fromkeys(jars + models.JUNIT))


def _index_jars(units: List[Record]) -> None:
    """List the packages of each jar, so that the kit's Libraries opens only those that javac needs."""
    lines = []
    for jar in sorted({entry for unit in units for entry in unit["classpath"]}):
        packages = {name.rpartition("/")[0] for name in _names_in(jar) if name.endswith(".class")}
        line = "\t".join([jar, *sorted(packages), ""])
        # Java may decode other names differently. A jar without a line is always opened.
        if packages and re.fullmatch(r"[\t -~]*", line):
            lines.append(line + "\n")
    JAR_INDEX.write_text("".join(lines))


def _test_classes(spec: Record, units: List[Record]) -> List[str]:
    names = spec.get("include")
    if not names:
        found = [
            (name, Path(units[1]["output"], name + ".class")) for own in units[1]["classes"].values() for name in own
        ]
        usual = [(name, file) for name, file in found if re.search(r"(^|/)Test[^/$]*$|^[^$]*Test(s|Case)?$", name)]
        parsed = [class_header.parse(file.read_bytes()) for _, file in sorted(usual)]
        names = [c.name.replace("/", ".") for c in parsed if c and not c.is_abstract]
    return [name for name in dict.fromkeys(names) if name not in (spec.get("exclude") or ())]


def _copies(folders: Set[str], original: Set[str], made: Set[str]) -> Dict[str, List[str]]:
    """The files of the tree that the build copied, unchanged, to a folder on the class path."""
    by_name = defaultdict(list)
    for path in original:
        by_name[os.path.basename(path)].append(path)
    copies = defaultdict(list)
    for folder in sorted(folders):
        for file in _files(Path(folder)):
            if _relative(file) in made and file.suffix != ".java":
                named = [path for path in by_name[file.name] if path.endswith(f"/{file.relative_to(folder)}")]
                if (
                    len(named) == 1
                    and (WORK / named[0]).is_file()
                    and (WORK / named[0]).read_bytes() == file.read_bytes()
                ):
                    copies[named[0]].append(_relative(file))
    return copies


def _litter(folders: Set[str], generated: Set[str]) -> Set[str]:
    """The generated files to remove. On the class path, tests may read all but the build tool's own records."""
    inside = tuple(f"{folder}/" for folder in folders)
    read = {path for path in generated if f"{WORK}/{path}".startswith(inside) and "META-INF/" not in path}
    return set(filter(_LITTER.search, generated - read))


def main() -> None:
    plan = tools.plan()
    original = {_relative(file) for file in _files(WORK)}
    units, suites = _build(plan)
    if plan.get("tool") == "gradle":
        tools.seal("gradle")
    units = [unit for unit in units if os.path.isdir(unit["output"]) and WORK in Path(unit["output"]).parents]
    paths = ClassPaths(units, original)
    for record in units + suites:
        record["classpath"] = paths.rewrite(record["classpath"])
    for unit in units:
        _index(unit)
    _index_jars(units)
    for suite in suites:
        suite["frameworks"] = _frameworks(suite["classpath"])
    if plan.get("tool") == "maven":
        tools.seal("maven")
    elif "layout" in plan:
        suites[0]["tests"] = _test_classes(plan["layout"], units)

    folders = {entry for record in units + suites for entry in record["classpath"] if os.path.isdir(entry)}
    folders = {
        folder for folder in folders.union(unit["output"] for unit in units) if f"{folder}/".startswith(f"{WORK}/")
    }
    for folder in folders:
        (CLASSES / _relative(folder)).mkdir(parents=True, exist_ok=True)
        for file in Path(folder).rglob("*.class"):
            (CLASSES / _relative(file.parent)).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, CLASSES / _relative(file))
    compiled = {
        _relative(f"{u['output']}/{name}.class") for u in units for own in u["classes"].values() for name in own
    }
    present = set(map(_relative, _files(WORK)))
    made = present - original - compiled
    copies = _copies(folders, original, made)
    litter = _litter(folders, made.difference(*copies.values()))
    for path in (present & compiled) | litter:
        (WORK / path).unlink()
    kept = folders.union(str(WORK / os.path.dirname(path)) for path in original)
    for parent, _, _ in os.walk(WORK, topdown=False):
        if parent not in kept and not os.listdir(parent):
            os.rmdir(parent)

    project: Dict[str, Any] = {key: plan.get(key, "") for key in ("tool", "compile", "test")}
    project.update(units=units, suites=suites, made=sorted(made - litter), copies=copies, problem=paths.problem)
    Path("/opt/java/project.json").write_text(json.dumps(project, sort_keys=True))


if __name__ == "__main__":
    main()
