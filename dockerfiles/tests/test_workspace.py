import importlib
import os
import sys
import time

import pytest
from drydock_runner import workspace


def test_the_tree_is_copied_with_its_times_modes_and_links(container, write):
    script = write("tree/bin/run", "text")
    script.chmod(0o755)
    os.utime(script, (1000, 1000))
    (container / "tree/link").symlink_to("bin/run")
    workspace.fill({"files": [{"path": "sent.py", "mode": 0o644, "data": "eA=="}]})
    copy = container / "work/bin/run"
    assert (copy.read_text(), copy.stat().st_mtime, os.access(copy, os.X_OK)) == ("text", 1000, True)
    assert os.readlink(container / "work/link") == "bin/run"
    assert (container / "work/sent.py").read_text() == "x"
    assert workspace.edited() == []
    copy.write_text("other")
    assert workspace.edited() == ["bin/run"]


def test_a_patch_can_turn_a_file_into_a_folder_and_never_writes_through_a_link(container, write):
    write("work/a")
    outside = write("tmp/outside", "safe")
    (container / "work/link").symlink_to(outside)
    assert not workspace.is_file("link")
    new = {"mode": 0o644, "data": "eA=="}
    workspace.write([{"path": "a/b", **new}, {"path": "link", **new}, {"path": "a", "delete": True}])
    assert (container / "work/a/b").read_text() == "x"
    assert outside.read_text() == "safe"


def test_wiping_takes_locked_folders_and_follows_no_link(container, write):
    write("work/locked/file").parent.chmod(0)
    kept = write("tree/kept")
    (container / "tmp/link").symlink_to(kept.parent)
    workspace.wipe()
    assert os.listdir(container / "work") == os.listdir(container / "tmp") == []
    assert kept.exists()


def put_back(tests):
    status = (tests / "test_a.py").stat()
    (tests / "test_a.py").write_text("")
    os.utime(tests / "test_a.py", ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    "change, want",
    [
        (lambda tests: (tests / "output.txt").touch(), []),
        (lambda tests: (tests / "conftest.py").touch(), ["tests/conftest.py"]),
        (lambda tests: (tests / "test_a.py").unlink(), ["tests/test_a.py"]),
        (put_back, ["tests/test_a.py"]),
    ],
)
def test_changes_to_protected_files_are_seen(write, change, want):
    tests = write("work/tests/test_a.py").parent
    before = workspace.snapshot(["tests"])
    time.sleep(0.02)  # A file's times advance only with the kernel's tick.
    change(tests)
    assert workspace.touched(before, workspace.snapshot(["tests"])) == want


def test_a_namespace_package_in_the_tree_is_made_without_running_its_init(container, write, monkeypatch):
    folder = f"{container}/work/lib"
    spec = f"importlib.machinery.PathFinder.find_spec('toolkits', [{folder!r}])"
    make = f"sys.modules.setdefault('toolkits', importlib.util.module_from_spec({spec}))"
    write("site-packages/plots-nspkg.pth", f"import sys, importlib.machinery, importlib.util;{make}\n")
    write("site-packages/plots.pth", f"{folder}\n")
    write("work/lib/toolkits/__init__.py", "raise DeprecationWarning")
    write("work/lib/toolkits/axes.py", "COUNT = 3")
    monkeypatch.chdir(container)
    monkeypatch.setattr(sys, "path", [*sys.path, f"{container}/site-packages"])
    # Python looked for the folder before it was there.
    monkeypatch.setitem(sys.path_importer_cache, folder, None)

    workspace.activate({})

    assert folder in sys.path
    assert importlib.import_module("toolkits.axes").COUNT == 3
