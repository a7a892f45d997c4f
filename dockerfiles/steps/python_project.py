"""Installs the tree in /work in place, with its metadata, scripts, plugins and compiled code."""

import contextlib
import glob
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from typing import Any, Dict, Iterator, List, Optional, Sequence

import native_setup
from python_installer import TOOLS, Installer
from python_tools import environment, in_place, installed, listing, name_of, note, record_build_tools, run, uv

WORK = "/work"
_REBUILD_WITH_SETUP_PY = "python setup.py build_ext --inplace"


def _declares_backend(folder: str) -> bool:
    path = os.path.join(folder, "pyproject.toml")
    if not os.path.exists(path):
        return False
    with open(path, encoding="utf-8", errors="replace") as file:
        return bool(re.search(r"^\[project\]|^build-backend", file.read(), re.M))


def _forget_install_times() -> None:
    """Remove the note of when uv installed a project in place, which would make each image another."""
    for stamp in glob.glob(sysconfig.get_paths()["purelib"] + "/*.dist-info/uv_cache.json"):
        os.remove(stamp)
        with open(os.path.dirname(stamp) + "/RECORD", "r+", encoding="utf-8") as record:
            lines = [line for line in record if "/uv_cache.json," not in line]
            record.seek(0)
            record.truncate()
            record.writelines(lines)


def _remove_shadowing_libraries() -> None:
    """Delete the modules that were compiled from Python source, so that a patch to that source counts."""
    for library in glob.glob("**/*.so", recursive=True):
        folder, name = os.path.split(library)
        if os.path.exists(os.path.join(folder, name.partition(".")[0] + ".py")):
            os.remove(library)


@contextlib.contextmanager
def _tagged_history(version: str) -> Iterator[None]:
    """Make the tree a repository of one commit for a while, which is the same in every build."""
    moment = f"@{os.environ['SOURCE_DATE_EPOCH']} +0000"
    git = ["git", "-c", "user.name=drydock", "-c", "user.email=drydock@localhost"]
    tags = [["tag", "--annotate", "--message=release", tag] for tag in (version, "v" + version)]
    with environment({"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}):
        subprocess.check_call([*git, "config", "--global", "--add", "safe.directory", WORK])
        for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=release"], *tags):
            subprocess.check_call([*git, *arguments])
    yield
    shutil.rmtree(WORK + "/.git")


class Project:
    def __init__(self, installer: Installer) -> None:
        self._installer = installer
        self._output = ""
        #: Set once setup.py has installed the project, and not its build backend.
        self._by_setup_py = False

    def install(self) -> None:
        os.chdir(WORK)
        plan = self._installer.plan
        was_installed = bool(in_place())
        for folder in plan.get("members") or ():
            self._note_failure(folder, self._link(folder))
        if plan.get("native"):
            self._build_native(plan["native"])
        else:
            self._note_failure("the project", None if was_installed else self._link("."))
            _remove_shadowing_libraries()
        _forget_install_times()
        own = self._installer.own = in_place() or self._installer.own
        copies = [name for name in own if name in installed() and name not in TOOLS]
        if copies:
            uv("uninstall", *copies)
        self._install_needs()
        self._installer.finish()

    @staticmethod
    def _note_failure(what: str, failure: Optional[str]) -> None:
        if failure:
            note(f"{what} is on the import path but not installed: {failure}")

    def _install_needs(self) -> None:
        """Install what only the project's metadata tells, such as a list that setup.py computes."""
        installer = self._installer
        # A version that the recipe asks for is the user's choice.
        chosen = {name_of(line) for line in installer.wanted if re.search(r"^[^;]*[<>=@]", line)}
        tried: List[str] = []
        # A missing package is reported without its version range, which a second look gives.
        for _ in range(2):
            needs = [need for owner, need in installer.unmet() if owner in installer.own]
            needs = [need for need in needs if name_of(need) not in chosen and need not in tried]
            if not needs:
                break
            tried += needs
            if installer.lenient:
                self._replace(needs)
            else:
                installer.require(needs)

    def _replace(self, needs: List[str]) -> None:
        """Give the project the versions that it asks for, unless another package cannot do with them."""
        installer = self._installer
        before, unmet_before = installed(), installer.unmet()
        installer.each(needs, replace=True)
        broken = [pair for pair in installer.unmet() if pair not in unmet_before]
        for owner, need in broken:
            name = name_of(need)
            if owner in before and owner not in installer.own and name in before:
                installer.each([f"{name}=={before[name]}"], replace=True)
                note(f"{owner} needs {need}, so version {before[name]} stays although the project asks for another")
        after = installed()
        for need in needs:
            old = before.get(name_of(need))
            if old and old != after.get(name_of(need)):
                note(f"the project needs {need}, so version {old} is replaced")

    def _link(self, folder: str, flags: Sequence[str] = ()) -> Optional[str]:
        """Install a project in place, and return the error if that fails."""
        if not os.path.exists(os.path.join(folder, "setup.py")) and not _declares_backend(folder):
            return None
        installer = self._installer
        # A dataset's project is old, and its setup.py often imports what is installed.
        ways = [self._with_setup_py] if installer.lenient else [self._as_of_date, self._with_setup_py]
        if any(way(folder, flags) for way in [*ways, self._as_of_today, self._with_history]):
            return None
        errors = [line.strip() for line in self._output.splitlines() if re.search(r"(?i)error", line)]
        # After the words of a compiler or a download comes only the command that failed.
        causes = [line for line in errors if re.search("fatal error|Could not resolve host", line)]
        return (causes or errors or ["see the build log"])[-1]

    def _with_setup_py(self, folder: str, flags: Sequence[str]) -> bool:
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "-e", folder]
        self._by_setup_py = os.path.exists(os.path.join(folder, "setup.py")) and run(*pip)[0]
        return self._by_setup_py

    def _as_of_date(self, folder: str, flags: Sequence[str]) -> bool:
        return self._with_uv(folder, self._installer.date, flags)

    def _as_of_today(self, folder: str, flags: Sequence[str]) -> bool:
        return self._with_uv(folder, "", flags)

    def _with_history(self, folder: str, flags: Sequence[str]) -> bool:
        """For a backend that reads the version from git and takes no variable for it."""
        # A dataset's project may have been compiled three times by now.
        if self._installer.lenient:
            return False
        with _tagged_history(os.environ["SETUPTOOLS_SCM_PRETEND_VERSION"]):
            return self._as_of_date(folder, flags)

    def _with_uv(self, folder: str, date: str, flags: Sequence[str]) -> bool:
        # Only uv's own metadata says that a project is installed in place.
        with environment({"UV_NO_INSTALLER_METADATA": "0"}):
            ok, self._output = uv("install", "--no-deps", *self._installer.as_of(date), *flags, "-e", folder)
        return ok

    def _build_native(self, plan: Dict[str, Any]) -> None:
        build = native_setup.NativeBuild(plan)
        if plan["compiles"] and not self._installer.lenient:
            self._install_build_tools(plan["requires"])
            build.run_cython()
            further = build.further_requirements()
            if further:
                self._install_build_tools([*plan["requires"], *further])
        with environment(build.env):
            failure = self._link(".", ["--no-build-isolation"] if os.path.isdir(native_setup.TOOLS) else [])
            if failure and not plan["command"] and not self._installer.lenient:
                sys.exit(f"The project's compiled code cannot be built: {failure}")
            self._note_failure("the project", failure)
            if plan["command"] and subprocess.call(["bash", "-c", plan["command"]]):
                sys.exit(f"The rebuild command failed: {plan['command']}")
        for source in build.finish(plan["command"] or (_REBUILD_WITH_SETUP_PY if self._by_setup_py else "")):
            note(f"{source} does not compile here, and the build went on without it; see the build log")

    def _install_build_tools(self, requirements: List[str]) -> None:
        flags = ["--target", native_setup.TOOLS, "-r", listing(requirements)]
        if "UV_BUILD_CONSTRAINT" in os.environ:
            flags += ["-c", os.environ["UV_BUILD_CONSTRAINT"]]
        for date in dict.fromkeys([self._installer.date, ""]):
            if uv("install", *self._installer.as_of(date), *flags)[0]:
                record_build_tools(uv("freeze", "--quiet", "--target", native_setup.TOOLS, quiet=True)[1].split())
                return
        sys.exit("What the project's build requires cannot be installed.")
