import pytest
import python_index
import python_installer
import python_pins
import python_project
import record_wheels

# The versions that an index has of each package, each with its files for Python 3.9 and 3.7.
INDEX = {
    "six": {"1.0": ("six-1.0-py3-none-any.whl",) * 2},
    "fast": {"1.0": ("fast-1.0.tar.gz", "fast-1.0-cp37-cp37m-manylinux1_x86_64.whl")},
    "plain": {"1.0": ("plain-1.0.tar.gz",) * 2},
    "late": {"2.0": ("late-2.0-py3-none-any.whl",) * 2},
}


@pytest.fixture
def calls(monkeypatch):
    """Stands in for uv, which stops at the first requirement that it cannot have."""
    made = []

    def resolve(lines, flags):
        made.append(lines)
        lock = ""
        for line in lines:
            name, wanted = line.replace(">=", "==").split("==")
            versions = [v for v in INDEX.get(name, ()) if v == wanted or ">=" in line and v > wanted]
            if not versions:
                return False, f"error: No solution found: Because of this and you\n  require {line}, we conclude"
            file = INDEX[name][versions[0]]["3.7" in flags]
            lock += f'[[packages]]\nname = "{name}"\nversion = "{versions[0]}"\n'
            lock += f'wheels = [{{ url = "http://index/{file}", size = 1, hashes = {{ sha256 = "{"a" * 64}" }} }}]\n'
        return True, lock

    monkeypatch.setattr(python_index, "_resolve", resolve)
    return made


def test_the_pins_that_cannot_be_had_are_found_in_a_few_calls(calls):
    found = python_index.offered(["six==1.0", "gone==1.0", "plain==1.0", "late==1.0"])
    assert found == {"six==1.0": {"six-1.0-py3-none-any.whl": "a" * 64}, "plain==1.0": {"plain-1.0.tar.gz": "a" * 64}}
    assert sorted(calls[2:]) == [["gone==1.0"], ["late==1.0"]]


def test_only_a_wheel_for_the_other_python_speaks_for_it(calls):
    pins = ["six==1.0", "fast==1.0", "plain==1.0", "gone==1.0"]
    assert python_index.only_for_other(pins, "3.9", "3.7") == ["fast==1.0"]


def test_pins_are_installed_at_once_and_pip_gets_what_uv_refuses(calls, monkeypatch):
    installs = []
    monkeypatch.setattr(python_pins, "_install", lambda lines, flags: installs.append(lines) or True)
    monkeypatch.setattr(python_pins, "pip_install", lambda pin: pin == "old==1.0")
    assert python_pins.install(["six==1.0", "old==1.0", "gone==1.0", "late==2.0"], []) == ["gone==1.0"]
    assert installs == [["six==1.0", "late==2.0"]]


def test_the_file_that_was_installed_is_told_by_its_tags():
    new, old, source = "a-1-cp39-cp39-manylinux_2_17.manylinux2014.whl", "a-1-cp39-cp39-manylinux1.whl", "a-1.tar.gz"
    files = dict.fromkeys([new, old, source], "")
    assert record_wheels.used(files, {"cp39-cp39-manylinux2014", "cp39-cp39-manylinux_2_17"}, False) == [new]
    assert record_wheels.used(files, {"cp39-cp39-linux"}, False) == [new, old]
    assert record_wheels.used(files, {"cp39-cp39-linux"}, True) == [source]


def test_a_pin_that_another_package_needs_outlasts_the_projects_wish(monkeypatch):
    versions = {"engine": "1", "parts": "8", "loose": "8"}

    class Installer:
        own = ["project"]

        def each(self, wanted, replace):
            versions.update(line.split("==") for line in wanted)

        def unmet(self):
            return [] if versions["parts"] == "8" else [("engine", "parts>=8")]

    monkeypatch.setattr(python_project, "installed", versions.copy)
    monkeypatch.setattr(python_project, "note", print)
    python_project.Project(Installer())._replace(["parts==4", "loose==4"])
    assert versions == {"engine": "1", "parts": "8", "loose": "4"}


def test_plugins_are_of_the_age_of_a_pinned_pytest(monkeypatch):
    versions, dates = {"pytest": "5"}, []

    class Installer(python_installer.Installer):
        def __init__(self):
            self.lenient, self.date, self.wanted = True, "2016-01-01", ["pytest-cov"]

        def install(self, wanted, date="", flags=()):
            if "--dry-run" in flags:
                return date >= "2019"
            versions["pytest-cov"] = "2"
            dates.append(date)
            return True

        def unmet(self, missing_only):
            return []

    monkeypatch.setattr(python_installer, "installed", versions.copy)
    Installer().unpinned()
    assert dates == ["2019-12-31"]


def test_a_packaging_tool_is_installed_as_pinned_however_new(monkeypatch):
    held = {}

    class Installer(python_installer.Installer):
        def __init__(self):
            self.plan, self.tools_date = {}, "2022-11-01"
            self.wanted = ["pip==24", "setuptools==75", "wheel==1", "six==1.0"]

    def install(pins, flags):
        held.update(dict.fromkeys(pins, "setuptools=2022-11-01" in flags))
        return []

    monkeypatch.setattr(python_installer, "installed", dict)
    monkeypatch.setattr(python_pins, "install", install)
    Installer().pinned()
    assert held == {"pip==24": False, "setuptools==75": False, "wheel==1": False, "six==1.0": True}
