"""Runs Maven or Gradle while an image is built: everything that a test run does, but no test.

As a program, it resolves the dependencies of a tree that has nothing but its build files.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, Iterable, List, Tuple

import online
import repositories

WORK = Path("/work")
PROBE = "DrydockProbeTest"
GRADLE_MODEL = Path("/tmp/gradle-model.jsonl")
# Links to the Gradle in use and, if the wrapper's version lies between the two, to the next major version.
GRADLE = Path("/opt/gradle")
NEXT_GRADLE = Path("/opt/gradle-next")
NOTES = Path("/build/out/notes")

# Surefire fetches the provider for a test framework only once it has a class to run.
_MAVEN_PROBE = [f"-Dtest={PROBE}", f"-Dit.test={PROBE}", "-DfailIfNoTests=false"] + [
    f"-D{plugin}.failIfNoSpecifiedTests=false" for plugin in ("surefire", "failsafe", "it")
]
_MISSING = re.compile(
    r"(?:Could not (?:find|transfer|resolve)(?: artifact)?|Failure to find|descriptor for|"
    r"could not be resolved:|Plugin) "
    r"([\w.-]+(?::[\w.+\[\](),-]*[\w+\])]){2,4})|(Plugin \[id: .*?\]) was not found"
)
# How plugins, and Gradle for them, say that they need a later Gradle.
_GRADLE_TOO_OLD = re.compile(
    r"(?:requires|needs) (?:at least )?Gradle|Minimum (?:supported |required )?Gradle|"
    r"Gradle (?:version )?[\d.]+\+? (?:or \w+ )?is required|org\.gradle\.plugin\.api-version",
    re.IGNORECASE,
)
_CAUSE = re.compile(
    r"^.*\.java:\[?\d.*|^\[ERROR\] +(?:Failed to|The project|'|Non-).*|"
    r"(?<=What went wrong:\n).*\n.*|(?<=BUILD FAILED\n).+",
    re.MULTILINE,
)


def plan() -> Dict[str, Any]:
    loaded: Dict[str, Any] = json.loads(Path("/build/plan.json").read_text())
    return loaded


def plant_probes(folders: Iterable[Path]) -> None:
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{PROBE}.java").write_text(f"public class {PROBE} {{}}\n")


def remove_probes() -> None:
    for file in list(WORK.rglob(f"*{PROBE}*")):
        file.unlink()


def run(command: str, env: Dict[str, str], options: List[str]) -> Tuple[bool, str]:
    """Run a command with options for the tool. What is printed leaves out Maven's debugging."""
    print(f"+ {command}", flush=True)
    env = {**env, "DRYDOCK_OPTIONS": "\n".join(options), "DRYDOCK_MODEL": str(GRADLE_MODEL)}
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=WORK,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        lines, shown = [], True
        for data in process.stdout or ():
            line = re.sub(r"\x1b\[[\d;]*m", "", data.decode("utf-8", "replace"))
            lines.append(line)
            if line.startswith("["):
                shown = not line.startswith("[DEBUG]")
            if shown and not line.startswith(("\tat ", "    at ")):
                print(line, end="", flush=True)
    return process.returncode == 0, "".join(lines)


def run_on_fitting_gradle(command: str, env: Dict[str, str], options: List[str]) -> Tuple[bool, str]:
    """Like run, but a build that asks for a later Gradle gets it, from then on, if the image has one."""
    ok, output = run(command, env, options)
    failure = output.partition("What went wrong:")[2]
    if ok or not NEXT_GRADLE.exists() or not _GRADLE_TOO_OLD.search(failure):
        return ok, output
    run("gradle --stop", env, [])
    old, new = (os.readlink(link).replace("gradle-", "Gradle ") for link in (GRADLE, NEXT_GRADLE))
    NEXT_GRADLE.rename(GRADLE)
    with NOTES.open("a") as notes:
        notes.write(f"{new} is used after all, since the build refuses {old}\n")
    return run(command, env, options)


def missing(output: str) -> List[str]:
    """The dependencies that a failed build says it could not get."""
    failure = re.split(r"BUILD FAILURE|FAILURE: Build|could not read \d+ project", output, maxsplit=1)
    return list(dict.fromkeys(a or b for a, b in _MISSING.findall(failure[-1]))) if len(failure) > 1 else []


def explain(command: str, output: str) -> str:
    """Say why a build failed, in lines that are the last of the step's output."""
    names = missing(output)
    if names:
        lines = [f"A dependency cannot be had from any repository: {', '.join(names[:4])}."]
        lines.append("Check its name and version, the network, and the mirrors in ~/.m2/settings.xml.")
    else:
        errors = [line for line in _CAUSE.findall(output) if "warning" not in line.lower()]
        lines = [line.strip()[:250] for line in list(dict.fromkeys(errors))[:3] or output.strip().splitlines()[-3:]]
    # The error shows the last six lines, and a tool's own last lines are mere advice.
    lines = [f"The command failed: {command}", *lines]
    return "\n".join(["..."] * (6 - len(lines)) + lines)


def build(tool: str, command: str) -> str:
    """Run a command until it works, with ever more repositories, and return its output."""
    options = ["-X", *_MAVEN_PROBE] if tool == "maven" else []
    first = online.environment() if tool == "maven" else dict(os.environ)
    ok, output = run_on_fitting_gradle(command, first, options)
    if not ok and missing(output):
        repositories.forget_failures()
        ok, output = run_on_fitting_gradle(command, online.environment(own_repositories=True), options)
    if not ok:
        sys.exit(explain(command, output))
    return output


def seal(tool: str) -> None:
    if tool == "maven":
        repositories.seal_maven()
    else:
        repositories.seal_gradle()
    Path("/build/out/packages").write_text("".join(f"{name}\n" for name in repositories.packages()))


def resolve() -> None:
    """Get what can be had without the source. The tree's step gets the rest, and reports failures."""
    wanted = plan()
    shutil.move("/build/tree", WORK)
    modules = {file.parent for name in ("pom.xml", "*.gradle", "*.gradle.kts") for file in WORK.rglob(name)}
    plant_probes(module / "src/test/java" for module in modules)
    options = ["--fail-never", *_MAVEN_PROBE] if wanted["tool"] == "maven" else ["--continue"]
    env = online.environment()
    for command in wanted["probes"]:
        run_on_fitting_gradle(command, env, options)
    seal(wanted["tool"])


if __name__ == "__main__":
    resolve()
