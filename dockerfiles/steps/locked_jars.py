"""Runs a Java build script in a rebuild, with a repository that lists only the locked versions.

A fixed version needs no help. A range, or a plugin without a version, is resolved from
such a list, and so comes out as it did.
"""

import email.message
import io
import json
import re
import runpy
import sys
import urllib.error
import urllib.request
import urllib.response
import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, Set

sys.path.insert(0, "/build/java/build")
import online  # noqa: E402


def locked_versions() -> Dict[str, Set[str]]:
    """The versions of this layer and of those beneath, by their artifact's folder."""
    lines = Path("/build/locked").read_text().splitlines()
    for path in Path("/.drydock").glob("*.json"):
        lines += json.loads(path.read_bytes()).get("packages") or []
    versions = defaultdict(set)
    for words in map(str.split, lines):
        if words and words[0] == "maven":
            group, _, artifact = words[1].partition(":")
            versions[f"/{group.replace('.', '/')}/{artifact}"].add(words[2])
    return versions


def narrowed(listing: bytes, kept: Set[str]) -> bytes:
    root = online.parse_xml(listing)
    versions = root.find("versioning/versions")
    if versions is None:
        return listing
    for version in list(versions):
        if version.text not in kept:
            versions.remove(version)
    for newest in [*root.iterfind("versioning/latest"), *root.iterfind("versioning/release")]:
        if len(versions) and newest.text not in kept:
            newest.text = versions[-1].text
    text: bytes = ET.tostring(root)
    return text


class Narrow(urllib.request.BaseHandler):
    """Edits the lists that pass through the relay."""

    handler_order = 2000  # After errors have been raised and redirects followed.

    def __init__(self) -> None:
        self.versions = locked_versions()

    def http_response(self, request: urllib.request.Request, response: Any) -> Any:
        found = re.fullmatch(r"(.*)/maven-metadata\.xml(\.\w+)?", request.full_url)
        if not found or request.get_method() != "GET":
            return response
        if found[2]:  # The checksum of a list that was not narrowed.
            raise urllib.error.HTTPError(request.full_url, 404, "Not Found", email.message.Message(), io.BytesIO())
        folders = [folder for folder in self.versions if found[1].endswith(folder)]
        if not folders:
            return response
        data = narrowed(response.read(), self.versions[max(folders, key=len)])
        headers = email.message.Message()
        headers["Content-Length"] = str(len(data))
        return urllib.response.addinfourl(io.BytesIO(data), headers, request.full_url, 200)

    https_response = http_response


def main() -> None:
    urllib.request.install_opener(urllib.request.build_opener(Narrow()))
    free = online.environment

    def environment(own_repositories: bool = False) -> Dict[str, str]:
        env = free(own_repositories)
        env["DRYDOCK_ONLINE"] = online._relay(env["DRYDOCK_ONLINE"])
        settings = ET.parse(env["DRYDOCK_MAVEN_SETTINGS"])
        mirror = online._main_mirror(settings.getroot())
        if mirror is not None:
            online._child(mirror, "url").text = env["DRYDOCK_ONLINE"]
        settings.write(env["DRYDOCK_MAVEN_SETTINGS"], encoding="UTF-8")
        return env

    online.environment = environment
    runpy.run_path(sys.argv[1], run_name="__main__")


if __name__ == "__main__":
    main()
