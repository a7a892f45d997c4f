#!/opt/venv/bin/python
"""Usage: drydock-test [--all | TEST...]

Runs a bug's tests with the project's own tool, where there is no Drydock: by default the triggers.
It exits 1 if any fails. It judges nothing, and shares no code with the runner, which is in no image.
"""

import fnmatch
import glob
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List
from xml.sax.saxutils import quoteattr

Record = Dict[str, Any]

_PYTEST_USAGE_ERROR = 4


def dotted(test: str, roots: List[str]) -> str:
    """A test as unittest and Django name it: under the root "src", "src/a/b.py::C::t" is "a.b.C.t"."""
    file, *rest = test.split("::")
    inner = [os.path.relpath(file, root) for root in roots]
    module = min((path for path in inner if not path.startswith("..")), key=len, default=file)
    return ".".join([os.path.splitext(module)[0].replace("/", "."), *rest])


def run_pytest(tests: Record, names: List[str]) -> int:
    command = [sys.executable, "-m", "pytest", *tests["options"].get("arguments", ()), *(names or tests["targets"])]
    patterns = tests["options"].get("patterns")
    if patterns:
        command += ["-o", "python_files=test_*.py *_test.py " + " ".join(patterns)]
    status = subprocess.call(command)
    if status == _PYTEST_USAGE_ERROR:
        # The project's own options may be those of a plugin that is not installed.
        status = subprocess.call([*command, "-o", "addopts="])
    return status


def run_unittest(tests: Record, names: List[str]) -> int:
    patterns = ["test*.py", *tests["options"].get("patterns", ())]
    found: List[str] = []
    for name in names or tests["targets"] or ["."]:
        if os.path.isdir(name):
            files = sorted(Path(name).rglob("*.py"))
            found += [str(file) for file in files if any(fnmatch.fnmatch(file.name, p) for p in patterns)]
        else:
            found.append(name)
    # Tests that lie in no package import their neighbours by name.
    folders = {os.path.dirname(os.path.abspath(name.partition("::")[0])) for name in found}
    for folder in sorted(folders):
        if not os.path.exists(folder + "/__init__.py"):
            os.environ["PYTHONPATH"] += os.pathsep + folder
    return subprocess.call([sys.executable, "-m", "unittest", *(dotted(name, tests["paths"]) for name in found)])


def run_django(tests: Record, names: List[str]) -> int:
    script, *arguments = tests["options"]["command"]
    start = ["-m", "django"] if script == "django" else [script]
    roots = [*tests["paths"], os.path.dirname(script) or "."]
    if names:
        # The command's own labels would select more tests.
        arguments = [word for word in arguments if word == "test" or word.startswith("-")]
        arguments += [dotted(name, roots) for name in names]
    elif arguments == ["test"] and script != "django":
        arguments.append(roots[-1])
    return subprocess.call([sys.executable, *start, *arguments])


def run_sympy(tests: Record, names: List[str]) -> int:
    files = dict.fromkeys(name.partition("::")[0] for name in names or tests["targets"])
    return subprocess.call([sys.executable, "bin/test", *files])


def run_java(tests: Record, names: List[str]) -> int:
    project = json.loads(Path("/opt/java/project.json").read_bytes())
    names = [name.partition("[")[0] for name in names]
    # For Ant's build file, or for Gradle's choice of tests and its reports.
    folder = Path(tempfile.mkdtemp())
    command = project["test"]
    if project["tool"] == "gradle":
        os.environ["DRYDOCK_REPORTS"] = str(folder)
        if names:
            (folder / "selection.json").write_text(json.dumps([name.replace("::", ".") for name in names]))
    elif project["tool"] == "maven" and names:
        chosen = ",".join(name.replace("::", "#") for name in names)
        options = [f"-Dtest={chosen}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        os.environ["DRYDOCK_OPTIONS"] = "\n".join([*options, "-Dmaven.test.failure.ignore=false"])
    elif not project["tool"]:
        suite = project["suites"][0]
        (folder / "tests.xml").write_bytes(ant_file(suite, names or suite["tests"]).encode())
        command = f"ant -f {folder}/tests.xml"
    status = subprocess.call(["bash", "-c", project["compile"]]) or subprocess.call(["bash", "-c", command])
    # init.gradle has Gradle go on after a failure, which only the reports then show.
    return status or any(b"<failure>" in Path(report).read_bytes() for report in glob.glob(f"{folder}/TEST-*.xml"))


def ant_file(suite: Record, names: List[str]) -> str:
    """Runs tests of a project that has no build tool. They are forked, or one that exits would end Ant too."""
    tests = ""
    for name in names:
        owner, _, method = name.partition("::")
        methods = f"methods={quoteattr(method)}" if method else ""
        tests += f"<test name={quoteattr(owner)} {methods}/>"
    classpath = ":".join(suite["classpath"] + suite["frameworks"])
    return (
        "<project default='test' basedir='/work'><target name='test'>"
        f"<junit fork='yes' failureproperty='failed'><classpath path={quoteattr(classpath)}/>"
        f"<formatter type='brief' usefile='false'/>{tests}</junit><fail if='failed'>Tests failed.</fail>"
        "</target></project>"
    )


def main(names: List[str]) -> int:
    record = Path("/opt/drydock/tests.json")
    if not record.exists():
        sys.exit("This image serves many bugs and holds no tests. Use `drydock shell BUG`.")
    tests = json.loads(record.read_bytes())
    tests.update(options=tests["options"] or {}, targets=tests["targets"] or [], paths=tests.get("paths") or [])
    os.makedirs(os.environ["HOME"], exist_ok=True)
    os.chdir("/work")
    if not os.listdir("."):
        entries = ["/opt/tree/" + name for name in os.listdir("/opt/tree")]
        subprocess.check_call(["cp", "-R", "--preserve=mode,timestamps", *entries, "."])
    os.environ.update(tests["env"] or {})
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, tests["paths"] or ["."]))
    names = [] if names == ["--all"] else names or tests["triggers"] or []
    runs = {"pytest": run_pytest, "unittest": run_unittest, "django": run_django, "sympy": run_sympy, "build": run_java}
    return 1 if runs[tests["driver"]](tests, names) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
