"""Turns what Maven and Gradle have downloaded into the image's read-only repositories."""

import shutil
from pathlib import Path
from typing import List

MAVEN = Path("/opt/java/maven")
MAVEN_LINKS = Path("/opt/java/maven-links")
GRADLE = Path("/opt/java/gradle")
_GRADLE_CACHE = Path("/tmp/gradle/caches/modules-2/files-2.1")
# These name the mirror that was used, and the time.
_RECORDS = (
    "_remote.repositories",
    "*.lastUpdated",
    "resolver-status.properties",
    "*.sha1",
    "*.md5",
    "*.part",
    "*.lock",
)


def forget_failures() -> None:
    for file in list(MAVEN.rglob("*.lastUpdated")):
        file.unlink()


def installed() -> List[Path]:
    """The folders of the artifacts that the build itself has put into Maven's repository."""
    return sorted({file.parent for file in MAVEN.rglob("_remote.repositories") if b">=\n" in file.read_bytes()})


def seal_maven() -> None:
    """Leave only downloads, which Maven then takes whatever repository it is asked to use."""
    MAVEN.mkdir(exist_ok=True)
    own = installed()
    for folder in own:
        shutil.rmtree(folder)
        (folder.parent / "maven-metadata-local.xml").unlink(missing_ok=True)
        # Installing a plugin lists it with its group.
        (folder.parent.parent / "maven-metadata-local.xml").unlink(missing_ok=True)
    for pattern in _RECORDS:
        for file in list(MAVEN.rglob(pattern)):
            file.unlink()
    for file in sorted(MAVEN.rglob("maven-metadata-*.xml")):
        file.replace(file.with_name("maven-metadata-local.xml"))
    for folder in sorted(MAVEN.rglob("*"), reverse=True):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()

    shutil.rmtree(MAVEN_LINKS, ignore_errors=True)
    writable = {MAVEN}.union(parent for folder in own for parent in folder.parents if MAVEN in parent.parents)
    for folder in sorted(writable):
        twin = MAVEN_LINKS / folder.relative_to(MAVEN)
        twin.mkdir()
        for entry in folder.iterdir() if folder.is_dir() else ():
            if entry not in writable:
                (twin / entry.name).symlink_to(entry)


def in_gradle_repository(path: str) -> str:
    """Where a file of Gradle's cache, GROUP/NAME/VERSION/HASH/FILE, is in the image."""
    if not path.startswith(f"{_GRADLE_CACHE}/"):
        return path
    group, name, version, _, file = Path(path).relative_to(_GRADLE_CACHE).parts
    return str(GRADLE.joinpath(*group.split("."), name, version, file))


def seal_gradle() -> None:
    """Copy Gradle's cache, which must be writable and differs each time, to a Maven layout."""
    GRADLE.mkdir(exist_ok=True)
    for file in sorted(_GRADLE_CACHE.glob("*/*/*/*/*")):
        target = Path(in_gradle_repository(str(file)))
        if target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
        # A dependency on a range of versions is resolved from this list.
        module = target.parent.parent
        versions = "".join(f"<version>{v.name}</version>" for v in sorted(module.iterdir()) if v.is_dir())
        (module / "maven-metadata.xml").write_text(
            f"<metadata><versioning><versions>{versions}</versions></versioning></metadata>"
        )


def packages() -> List[str]:
    """Every jar of both repositories, as GROUP:NAME:VERSION."""
    found = {jar.relative_to(root).parts[:-1] for root in (MAVEN, GRADLE) for jar in root.rglob("*.jar")}
    return sorted(":".join((".".join(parts[:-2]), *parts[-2:])) for parts in found)
