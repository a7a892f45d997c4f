"""Resolves and installs requirements as of a bug's date. /build/plan.json is the plan."""

import datetime
import json
import re
import sys
from typing import Any, Dict, Iterator, List, Sequence, Tuple

import python_index
import python_lock
import python_pins
from python_tools import compiler, installed, listing, name_of, note, run, uv

TOOLS = ("pip", "setuptools", "wheel")
# The last day on which the packaging tools could build projects of any earlier age.
TOOLS_DATE = "2021-09-01"
# The oldest tools and pytest that work on a Python, from the newest Python down.
FLOORS = (
    ((3, 14), "2025-10-15", "8.4"),
    ((3, 12), "2024-10-15", "7.4"),
    ((3, 10), "2022-11-01", "6.2.5"),
    ((3, 8), TOOLS_DATE, "5.3"),
    ((3, 0), TOOLS_DATE, "3.2"),
)
ABSENT = re.compile(r"there are no versions of ([\w.-]+)")
NO_COMPILER = "command 'false' failed"
BINARY = "--only-binary=:all:"


class Installer:
    def __init__(self) -> None:
        with open("/build/plan.json", encoding="utf-8") as file:
            plan: Dict[str, Any] = json.load(file)
        self.plan = plan
        self.wanted: List[str] = plan.get("wanted") or []
        self.date: str = plan.get("date") or ""
        self.lenient = bool(plan.get("lenient"))
        self.own = [name_of(plan["name"])] if plan.get("name") else []
        self.output = ""
        if self.date and not self.lenient and sys.version_info >= (3, 8):
            # Packages from before this Python would not work on it. One comes out each October.
            self.date = max(self.date, f"{2012 + sys.version_info[1]}-01-01")
        self.tools_date, self.pytest = next(f[1:] for f in FLOORS if sys.version_info >= f[0])

    def as_of(self, date: str, hold_tools: bool = False) -> List[str]:
        """uv's flags for resolving as of a date. The packaging tools must still work on this Python."""
        flags = ["--exclude-newer", date] if date else []
        if date or hold_tools:
            for tool in (*TOOLS, "packaging") if self.tools_date > TOOLS_DATE else TOOLS:
                flags += ["--exclude-newer-package", f"{tool}={max(date, self.tools_date)}"]
        return flags

    def install(self, wanted: Sequence[str], date: str = "", flags: Sequence[str] = ()) -> bool:
        """Install all or nothing."""
        flags = [*flags, *self.as_of(date, hold_tools=self.lenient)]
        if self.own:
            flags += ["--excludes", listing(self.own)]
        print("+ install", " ".join(wanted), f"as of {date}" if date else "", flush=True)
        ok, self.output = uv("install", *flags, "-r", listing(wanted))
        return ok

    def require(self, wanted: Sequence[str], pins: Sequence[str] = ()) -> None:
        if not self._nearest(wanted, pins):
            sys.exit("The requirements cannot be installed; correct them, or set `runtime` or `apt_packages`.")

    def _nearest(self, wanted: Sequence[str], pins: Sequence[str], subject: str = "the requirements") -> bool:
        """Install at the locked versions and as of the date, or else give up as little of that as will do."""
        for constraints in ([pins, ()] if pins else [()]):
            flags = ["-c", listing(constraints)] if constraints else []
            for date in dict.fromkeys([self.date, ""]):
                if not self.install(wanted, date, flags):
                    continue
                if pins and not constraints:
                    note(f"{subject} cannot be had at the versions in {self.plan['lock']['File']}; resolved anew")
                if date != self.date:
                    note(f"{subject} cannot be had as of {self.date}; resolved as of today")
                return True
        return False

    def _declared(self) -> None:
        """A project's requirements. What only its tests ask for may be left out."""
        pins, needed, for_tests = self._pins(), [*TOOLS, *self.wanted], self.plan.get("extra") or []
        if self.install([*needed, *for_tests], self.date, ["-c", listing(pins)] if pins else []):
            return
        self.require(needed, pins)
        for line in for_tests:
            # With the earlier lines, so that none of them is contradicted.
            if self._nearest([*needed, line], pins, line):
                needed.append(line)
            else:
                note(f"{line} cannot be installed; left out")

    def _pins(self) -> List[str]:
        """The versions in the project's lock file, but for those that the user has chosen."""
        lock = self.plan.get("lock")
        if not lock:
            return []
        try:
            pins = lock.get("Pins") or python_lock.export(lock["File"], lock.get("Groups") or ())
        except python_lock.ExportError as error:
            note(f"{lock['File']} is not followed, as it cannot be exported: {error}")
            return []
        return [pin for pin in pins if name_of(pin) not in (lock.get("Except") or ())]

    def pinned(self) -> None:
        """A dataset's frozen list: taken as it is, since it need not be consistent."""
        pins = [*self.wanted, *self._with_wheels(self.plan.get("prebuilt") or [])]
        named = {*map(name_of, pins), *installed()}
        tools = [tool for tool in TOOLS if tool not in named]
        if tools and not self.install(tools):
            sys.exit("The packaging tools cannot be installed.")
        # Source is built with the tools of an early date, which must not stand in the way of a later tool's own pin.
        tool_pins = [pin for pin in pins if name_of(pin) in (*TOOLS, "packaging")]
        others = [pin for pin in pins if pin not in tool_pins]
        for line in python_pins.install(tool_pins, []) + python_pins.install(others, self.as_of("", hold_tools=True)):
            self._loosen(line)

    @staticmethod
    def _with_wheels(pins: Sequence[str]) -> List[str]:
        offers = python_index.offered(pins)
        lacking = [pin for pin in pins if not python_index.has_wheel(offers.get(pin, {}))]
        if lacking:
            note(f"left out, as the index has no wheel of these versions: {', '.join(lacking)}")
        return [pin for pin in pins if pin not in lacking]

    def _loosen(self, line: str) -> None:
        nearest = ["--no-deps", "--resolution=lowest-direct", BINARY]
        if self.install([line.replace("==", ">=", 1)], flags=nearest):
            version = installed().get(name_of(line))
            note(f"{line} cannot be installed; took the next version that can, {version}")
        else:
            note(f"{line} cannot be installed; left out")

    def unpinned(self) -> None:
        if not self.lenient:
            self._declared()
            return
        have = installed()
        wanted = [line for line in self.wanted if name_of(line) not in have]
        # pytest and its plugins must be of one age, and not older than this Python.
        runners = [line for line in wanted if name_of(line).startswith("pytest")]
        if runners and "pytest" not in have:
            floor = [f"pytest>={self.pytest}"]
            runners = [line for line in runners if line != "pytest"]
            if self._dated(runners + floor, announce=False) or self._dated(floor):
                have = installed()
        elif runners and self.install(runners, self._first_date_with("pytest"), [BINARY, *self._keeping(())]):
            have = installed()
        self.each([line for line in wanted if name_of(line) not in have])
        self.each(sorted({owner for owner, _ in self.unmet(missing_only=True)}))

    def _first_date_with(self, name: str) -> str:
        """The first of the dates to try by which a package's installed version had been released."""
        pin, look_only = f"{name}=={installed()[name]}", ["--dry-run", "--no-deps", "--reinstall"]
        return next((date for date in self._dates() if self.install([pin], date, look_only)), "")

    def finish(self) -> None:
        """Called when the project has been installed."""

    def each(self, wanted: Sequence[str], replace: bool = False) -> None:
        flags = [BINARY, *self._keeping(wanted if replace else ())]
        if wanted and not self.install(wanted, self.date, flags):
            for line in wanted:
                self._dated([line], replace=replace)

    @staticmethod
    def _keeping(but_for: Sequence[str]) -> List[str]:
        """Flags that hold every installed package at its version, whatever others ask."""
        free = {name_of(line) for line in but_for}
        kept = [f"{name}=={version}" for name, version in installed().items() if name not in free]
        return ["--overrides", listing(kept)]

    def _dated(self, wanted: Sequence[str], announce: bool = True, replace: bool = False) -> bool:
        """Install as of the bug's date, or else as little later as possible.

        Compiling is the last resort: native code that is older than this Python builds
        slowly, if at all, and its first wheel is the safer bet.
        """
        flags, text = self._keeping(wanted if replace else ()), " ".join(wanted)
        for date, kind in self._attempts(wanted):
            with compiler(kind == "any"):
                done = self._allowing_gaps(wanted, date, [BINARY, *flags] if kind == "wheels" else flags)
            if done and date != self.date:
                note(f"{text} cannot be had as of {self.date}; resolved as of {date or 'today'}")
            if done:
                return True
        if announce:
            note(f"{text} cannot be installed; left out")
        return False

    def _attempts(self, wanted: Sequence[str]) -> Iterator[Tuple[str, str]]:
        """Each date to try, and whether to take only "wheels", "pure" source too, or "any" source."""
        yield self.date, "pure"
        # What had to be compiled then is hardly ever pure Python later.
        is_native = NO_COMPILER in self.output
        if not python_index.has_any_version(wanted):
            return
        later = self._dates()[1:]
        yield from ((date, "wheels") for date in later)
        if not is_native:
            yield from ((date, "pure") for date in later)
        yield self.date, "any"

    def _allowing_gaps(self, wanted: Sequence[str], date: str, flags: List[str]) -> bool:
        """Install, with any version of a dependency for which the index has none so old."""
        named = {name_of(line) for line in wanted}
        gaps: List[str] = []
        while not self.install(wanted, date, flags):
            absent = [n for n in ABSENT.findall(self.output) if n not in named and n not in gaps]
            if not absent or not date:
                return False
            gaps.append(absent[0])
            flags = [*flags, "--exclude-newer-package", f"{absent[0]}=2999-01-01"]
        for name in gaps:
            note(f"the index has no {name} as of {date}; took {installed().get(name)}")
        return True

    def _dates(self) -> List[str]:
        if not self.date:
            return [""]
        day = datetime.datetime.strptime(self.date, "%Y-%m-%d")
        later = [day + datetime.timedelta(days=365 * years) for years in (0.25, 1, 2, 3, 4, 6)]
        return [self.date, *(d.strftime("%Y-%m-%d") for d in later), ""]

    @staticmethod
    def unmet(missing_only: bool = False) -> List[Tuple[str, str]]:
        """Pairs of an installed package and a requirement of its that is not met."""
        report = run(sys.executable, "-m", "pip", "check", quiet=True)[1]
        pairs = re.findall(r"^(\S+) \S+ requires (\S+), which is not installed", report, re.M)
        if not missing_only:
            pairs += re.findall(r"^(\S+) \S+ has requirement ([^;]+?)(?:;.*)?, but you", report, re.M)
        return [(name_of(owner), requirement) for owner, requirement in pairs]
