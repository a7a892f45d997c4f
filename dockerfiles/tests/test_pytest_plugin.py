import sys
from types import SimpleNamespace

import pytest
from drydock_runner.drivers import pytest_plugin


@pytest.fixture
def run_with_plugin(container, write, report, monkeypatch):
    def run(plugin):
        write("site/old.py", plugin)
        write("site/old-1.dist-info/METADATA", "Name: old\nVersion: 1\n")
        write("site/old-1.dist-info/entry_points.txt", "[pytest11]\naged = old\n")
        write("work/patched.py", "raise TypeError")
        write("work/test_plain.py", "def test_it(): pass")
        for folder in ("site", "work"):
            monkeypatch.syspath_prepend(container / folder)
        monkeypatch.chdir(container / "work")
        monkeypatch.setattr(sys, "argv", [])
        driver = SimpleNamespace(report=report, guard=None, options={}, suspects=set(), inspect_test=lambda *_: None)
        return pytest_plugin.run(driver, {}, ["-p", "no:cacheprovider", "test_plain.py"])

    yield run
    sys.modules.pop("test_plain", None)


def test_a_plugin_that_crashes_as_it_loads_is_left_out(run_with_plugin, report):
    assert run_with_plugin("raise TypeError")
    assert report.of("result", "id", "status") == [("test_plain.py::test_it", "passed")]


@pytest.mark.parametrize("plugin", ["import patched", "import absent"])
def test_a_plugin_is_kept_if_the_project_or_a_missing_module_is_the_cause(run_with_plugin, plugin):
    with pytest.raises((TypeError, ImportError)):
        run_with_plugin(plugin)
