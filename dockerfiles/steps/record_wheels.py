"""Records the Python packages that a step has added, each with the hash of the file that it came from."""

import glob
import json
import os
import re
import subprocess
import urllib.parse
from typing import Dict, List, Set, Tuple

import python_packages
from python_packages import name_of

Release = Tuple[str, str]
FILE = re.compile(r'\{ (?:name = "[^"]*", )?(?:url|path) = "([^"]+)"[^{}]*hashes = \{[^{}]*?sha256 = "([0-9a-f]{64})"')


def beneath() -> Set[Release]:
    """What the layers beneath this one have recorded."""
    found: Set[Release] = set()
    for path in glob.glob("/.drydock/*.json"):
        with open(path, encoding="utf-8") as file:
            lines = [line.split() for line in json.load(file).get("packages") or []]
        found.update((words[1], words[2]) for words in lines if words[0] == "pip")
    return found


def offered(releases: List[Release]) -> Dict[str, Dict[str, str]]:
    """The hash of each file of these releases that can be installed here, by package."""
    wanted = python_packages.listing("releases", ("==".join(release) for release in releases))
    command = ["uv", "pip", "compile", "--no-config", "--quiet", "--no-deps", "--format=pylock.toml", wanted]
    with python_packages.compiler(False):
        ok, output = python_packages.run(*command, quiet=True)
    if not ok and python_packages.UNREACHABLE.search(output):
        raise SystemExit("The package index cannot be reached; check the network and proxy settings.")
    if not ok and len(releases) > 1:
        half = len(releases) // 2
        return {**offered(releases[:half]), **offered(releases[half:])}
    # A package that came from a URL or a folder is on no index, and has no hash.
    blocks = output.split("[[packages]]")[1:] if ok else []
    return {
        name_of(block.split('"')[1]): {
            urllib.parse.unquote(url.rpartition("/")[2]): digest for url, digest in FILE.findall(block)
        }
        for block in blocks
    }


class Cache:
    """What uv has downloaded and built in this step."""

    def __init__(self) -> None:
        root = subprocess.check_output(["uv", "cache", "dir", "--color=never"], universal_newlines=True).strip()
        self.wheels: Dict[Release, str] = {}
        self.built: Set[Release] = set()
        for index in ("pypi", "index/*"):
            for path in sorted(glob.glob(f"{root}/wheels-*/{index}/*/*.http")):
                name, file = path.split("/")[-2:]
                release = (name_of(name), file.partition("-")[0])
                # The entry holds the name of the wheel that it stands for.
                with open(path, encoding="latin-1") as entry:
                    self.wheels[release] = self.wheels.get(release, "") + entry.read()
            for path in glob.glob(f"{root}/sdists-*/{index}/*/*/*/*.whl"):
                name, version = path.split("/")[-4:-2]
                self.built.add((name_of(name), version))

    def used(self, release: Release, files: Dict[str, str]) -> List[str]:
        """The files that a release was installed from; several if another installer chose."""
        wheels = [name for name in files if name.endswith(".whl")]
        sources = [name for name in files if name not in wheels]
        fetched = [name for name in wheels if name in self.wheels.get(release, "")]
        return fetched or (sources if release in self.built else wheels or sources)


def main() -> None:
    cache = Cache()
    present = set(python_packages.installed().items())
    added = sorted(present - beneath())
    # What was fetched but is not installed has served to build another package.
    builds = cache.built & present or python_packages.in_place()
    tools = sorted(set(cache.wheels).union(cache.built) - set(added)) if builds else []
    lines = []
    for manager, releases in (("pip", added), ("pip/build", tools)):
        while releases:
            batch = sorted(dict(releases).items())  # One version of each package at a time.
            releases = [release for release in releases if release not in batch]
            index = offered(batch)
            for release in batch:
                files = index.get(release[0], {})
                hashes = sorted({"sha256:" + files[name] for name in cache.used(release, files)})
                lines.append(" ".join([manager, *release, *hashes]) + "\n")
    with open("/build/out/installed", "a", encoding="utf-8") as record:
        record.writelines(lines)


if __name__ == "__main__":
    os.chdir("/")  # No setting of the tree's applies.
    main()
