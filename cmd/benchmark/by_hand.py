"""Compiles the changed files and runs the triggers with the language's usual commands.

It runs in the bug's container and prints, as JSON, whether they passed and how long the
commands took, which leaves out all that the container costs.
"""

import base64
import json
import os
import subprocess
import sys
import time
from typing import Any, Dict, List

Job = Dict[str, Any]
OUT = "/tmp/classes"

JUNIT4 = """import org.junit.runner.*;
public class One { public static void main(String[] names) throws Exception {
  for (String name : names) {
    String[] parts = name.split("::", 2);
    if (!new JUnitCore().run(Request.method(Class.forName(parts[0]), parts[1])).wasSuccessful()) System.exit(1);
  }
  System.exit(0);
}}"""
JUNIT5 = """import org.junit.platform.launcher.core.*;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;
public class One { public static void main(String[] names) {
  LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
  for (String name : names) request.selectors(selectMethod(name.replace("::", "#")));
  SummaryGeneratingListener seen = new SummaryGeneratingListener();
  LauncherFactory.create().execute(request.build(), seen);
  System.exit(seen.getSummary().getTotalFailureCount() == 0 ? 0 : 1);
}}"""


def pytest_commands(job: Job) -> List[List[str]]:
    # Python compiles a changed file as it imports it. The project's options could only slow this down.
    return [[sys.executable, "-m", "pytest", "-qx", "-o", "addopts=", *job["triggers"]]]


def unittest_commands(job: Job) -> List[List[str]]:
    names = [name.replace(".py::", ".").replace("::", ".").replace("/", ".") for name in job["triggers"]]
    return [[sys.executable, "-m", "unittest", "-f", *names]]


def java_commands(job: Job) -> List[List[str]]:
    """Without job["launcher"], this compiles the class that runs single tests, and prints it."""
    with open("/opt/java/project.json") as stream:
        project = json.load(stream)
    test_class = job["triggers"][0].partition("::")[0].replace(".", "/")
    built = "/opt/java/classes"
    holds = [s for s in project["suites"] for o in s["outputs"] if os.path.exists(f"{built}{o[5:]}/{test_class}.class")]
    suite = holds[0]
    entries = [built + entry[5:] for entry in suite["classpath"] if entry.startswith("/work/")]
    path = ":".join([OUT, *filter(os.path.isdir, entries), *suite["classpath"], *suite["frameworks"]])
    os.makedirs(OUT)
    if not job["launcher"]:
        with open("/tmp/One.java", "w") as source:
            source.write(JUNIT5 if "junit-jupiter" in path else JUNIT4)
        subprocess.check_call(["javac", "-cp", path, "-d", OUT, "/tmp/One.java"])
        with open(OUT + "/One.class", "rb") as compiled:
            print(json.dumps({"launcher": base64.b64encode(compiled.read()).decode()}))
        sys.exit(0)
    with open(OUT + "/One.class", "wb") as launcher:
        launcher.write(base64.b64decode(job["launcher"]))
    unit = next(unit for unit in project["units"] if job["changed"][0] in unit["classes"])
    os.chdir(suite["dir"])
    return [
        ["javac", *unit["options"], "-cp", path, "-d", OUT, *("/work/" + file for file in job["changed"])],
        ["java", *suite["arguments"], "-cp", path, "One", *job["triggers"]],
    ]


def main() -> None:
    job = json.loads(sys.argv[1])
    commands = {"pytest": pytest_commands, "unittest": unittest_commands, "build": java_commands}[job["driver"]](job)
    began = time.monotonic()
    try:
        passed = all(subprocess.call(command, stdout=sys.stderr, timeout=job["limit"]) == 0 for command in commands)
    except subprocess.TimeoutExpired:
        passed = False
    print(json.dumps({"passed": passed, "seconds": time.monotonic() - began}))


if __name__ == "__main__":
    main()
