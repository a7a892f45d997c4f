"""Reads from each kind of build how it compiles and how it runs tests.

A unit is one run of javac, and a suite is one JVM's tests. The runner's java_project.py
says what their keys mean. Paths are absolute here.
"""

import json
import re
import shlex
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple
from xml.sax.saxutils import quoteattr

import repositories

Record = Dict[str, Any]
Model = Tuple[List[Record], List[Record]]

JUNIT = sorted(str(jar) for jar in Path("/opt/java/junit").glob("*.jar"))
_MOJO = re.compile(
    r"^\[DEBUG\] Configuring mojo (?:execution )?'[\w.-]+:maven-(?:compiler|surefire)-plugin:[^:']+:"
    r"(compile|testCompile|test)[:'].*\n"
    r"((?:.*\n)*?)\[DEBUG\] -- end configuration --",
    re.MULTILINE,
)


def _javac_options(source: Optional[str], target: Optional[str], release: object, encoding: Optional[str]) -> List[str]:
    pairs = [("--release", release)] if release else [("-source", source), ("-target", target)]
    return ["-g", *(str(word) for pair in (*pairs, ("-encoding", encoding)) if pair[1] for word in pair)]


def _list(text: Optional[str]) -> List[str]:
    return [item for item in (text or "").strip("[]").split(", ") if item and item != "null"]


def _map(text: Optional[str]) -> Dict[str, str]:
    pairs = (item.partition("=") for item in re.split(r", (?=[^\s=]+=)", (text or "{}")[1:-1]))
    return {key: value for key, _, value in pairs if key and value != "null"}


def maven(log: str) -> Model:
    """Read the parameters that `mvn -X` prints for each plugin."""
    units: Dict[str, Record] = {}
    suites: Dict[str, Record] = {}
    for goal, text in _MOJO.findall(log):
        p = dict(re.findall(r"^\[DEBUG\] +\([fs]\) (\w+) = (.*)$", text, re.MULTILINE))
        if goal == "test":
            tests = units.get(p.get("testClassesDirectory", ""))
            if tests and "true" not in (p.get("skip"), p.get("skipTests")):
                suites[tests["output"]] = _surefire(p, tests)
            continue
        test = goal == "testCompile"
        if test:
            p.update(
                {key: p["test" + key.title()] for key in ("source", "target", "release") if "test" + key.title() in p}
            )
        options = _javac_options(p.get("source"), p.get("target"), p.get("release"), p.get("encoding"))
        options += _list(p.get("compilerArgs")) + p.get("compilerArgument", "").split()
        flags = {"parameters": "-parameters", "enablePreview": "--enable-preview", "failOnWarning": "-Werror"}
        options += [flag for key, flag in flags.items() if p.get(key) == "true"]
        output = p["outputDirectory"]
        # Two runs into one folder have different options for different files.
        repeated = output in units and units[output]["options"] != options
        units[output] = {
            "dir": p["basedir"],
            "artifact": "".join(re.findall(r"MavenProject: [^:]+:([^:]+):", p.get("project", ""))),
            "test": test,
            "sources": _list(p.get("compileSourceRoots")),
            "output": output,
            "classpath": _list(p.get("testPath") or p.get("compilePath") or p.get("classpathElements")),
            "options": options,
            "direct": p.get("compilerId", "javac") == "javac"
            and not repeated
            and not _list(p.get("annotationProcessorPaths")),
            "filtered": bool(_list(p.get("includes")) or _list(p.get("excludes"))),
        }
    return list(units.values()), list(suites.values())


def _surefire(p: Dict[str, str], tests: Record) -> Record:
    properties = {"basedir": tests["dir"], **_map(p.get("systemProperties")), **_map(p.get("systemPropertyVariables"))}
    arguments = shlex.split(re.sub(r"[@$]\{[^}]*\}", "", p.get("argLine", "")))
    return {
        "dir": p.get("workingDirectory", tests["dir"]),
        "outputs": [tests["output"]],
        "classpath": tests["classpath"] + _list(p.get("additionalClasspathElements")),
        "arguments": arguments + [f"-D{key}={value}" for key, value in sorted(properties.items())],
        "env": _map(p.get("environmentVariables")),
        "assertions": p.get("enableAssertions") != "false",
        "isolated": p.get("reuseForks") == "false" or p.get("forkMode") in ("always", "pertest"),
    }


def gradle(lines: str) -> Model:
    """Read what init.gradle wrote."""
    units, suites = {}, {}
    for p in map(json.loads, lines.splitlines()):
        p["classpath"] = [repositories.in_gradle_repository(entry) for entry in p["classpath"]]
        if p.pop("kind") == "test":
            suites[str(p["outputs"])] = {**p, "env": {}, "isolated": False}
            continue
        options = _javac_options(p["source"], p["target"], p["release"], p["encoding"]) + p["arguments"]
        kept = {key: p[key] for key in ("dir", "test", "sources", "output", "classpath", "resources")}
        units[p["output"]] = {**kept, "options": options, "direct": not p["processors"], "filtered": False}
    return list(units.values()), list(suites.values())


def layout(spec: Record) -> Model:
    def paths(key: str) -> List[str]:
        return [str(Path("/work", path)) for path in spec.get(key) or ()]

    classes, test_classes = (str(Path("/work", spec[key])) for key in ("classes", "test_classes"))
    options = _javac_options(spec.get("level"), spec.get("level"), None, spec.get("encoding", "UTF-8"))
    shared = {"dir": "/work", "options": options, "direct": True, "filtered": False}
    libraries = [entry for entry in paths("class_path") if entry not in (classes, test_classes)] + JUNIT
    to_compile = paths("compile_path") + libraries
    main = {**shared, "test": False, "sources": paths("sources"), "output": classes, "classpath": to_compile}
    tests = {
        **shared,
        "test": True,
        "sources": paths("test_sources"),
        "output": test_classes,
        "classpath": [classes, *to_compile],
    }
    main["copied"], tests["copied"] = paths("resources"), paths("test_resources")
    suite = {
        "dir": "/work",
        "outputs": [test_classes],
        "classpath": [classes, test_classes, *libraries],
        "arguments": [],
        "env": {},
        "assertions": False,
        "isolated": True,
    }
    return [main, tests], [suite]


def ant_file(spec: Record, units: List[Record]) -> str:
    """A build file for a layout that has none."""
    level = f"source={quoteattr(spec['level'])} target={quoteattr(spec['level'])}" if spec.get("level") else ""
    tasks = []
    for unit in units:
        output, path = quoteattr(unit["output"]), quoteattr(":".join(unit["classpath"]))
        tasks.append(f"<mkdir dir={output}/>")
        tasks.append(
            f"<javac srcdir={quoteattr(':'.join(unit['sources']))} destdir={output} classpath={path} {level}"
            f" encoding={quoteattr(spec.get('encoding', 'UTF-8'))}"
            " debug='true' nowarn='true' includeantruntime='false'/>"
        )
        for folder in map(quoteattr, unit.pop("copied")):
            tasks.append(
                f"<copy todir={output}><fileset dir={folder} excludes='**/*.java' erroronmissingdir='false'/></copy>"
            )
    return (
        "<project default='compile' basedir='/work'><target name='compile'>\n"
        + "\n".join(tasks)
        + "\n</target></project>\n"
    )
