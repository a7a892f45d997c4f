"""Makes what every Java project's image shares: Ant, a JUnit to fall back on, and the kit."""

import os
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Dict, List

import online

ROOT = Path("/opt/java")
SOURCE = Path("/build/java")
DOWNLOADS = Path("/tmp/downloads")


def download(artifacts: List[str]) -> None:
    """Download jars by naming them as a build's extensions, which needs no plugin."""
    tags = ("groupId", "artifactId", "version")
    fields = [
        "".join(f"<{t}>{v}</{t}>" for t, v in zip(tags, name.split(":"))) for name in ["drydock:kit:1", *artifacts]
    ]
    extensions = "".join(f"<extension>{text}</extension>" for text in fields[1:])
    pom = Path("/tmp/pom.xml")
    pom.write_text(
        f"<project><modelVersion>4.0.0</modelVersion>{fields[0]}<packaging>pom</packaging>"
        f"<build><extensions>{extensions}</extensions></build></project>"
    )
    env = {**online.environment(), "DRYDOCK_MAVEN_REPOSITORY": str(DOWNLOADS)}
    if subprocess.call(["mvn", "--quiet", "--file", str(pom), "validate"], env=env) != 0:
        sys.exit(f"Cannot download {', '.join(artifacts)}; check the network, and the mirrors in ~/.m2/settings.xml.")


def compile_kit(major: int) -> None:
    sources = [str(file) for file in (SOURCE / "kit").rglob("*.java") if major >= 8 or file.name != "Platform.java"]
    classes = Path("/tmp/classes")
    classes.mkdir()
    # Later levels would concatenate strings through method handles, which are slow to start.
    level = str(min(major, 8))
    classpath = ":".join(map(str, [*ROOT.rglob("*.jar"), *DOWNLOADS.rglob("*.jar")]))
    subprocess.check_call(
        ["javac", "-nowarn", "-source", level, "-target", level, "-cp", classpath, "-d", str(classes), *sources]
    )
    with zipfile.ZipFile(ROOT / "kit.jar", "w") as kit, zipfile.ZipFile(ROOT / "adapters.jar", "w") as adapters:
        for file in sorted(classes.rglob("*.class")):
            jar = adapters if file.parent.name == "adapter" else kit
            jar.writestr(zipfile.ZipInfo(str(file.relative_to(classes))), file.read_bytes())


def index_jdk() -> None:
    """List the classes of each java.* package, and the names of the others, for the kit's Libraries."""
    listing = subprocess.check_output(["jimage", "list", "/opt/jdk/lib/modules"], universal_newlines=True)
    module = ""
    packages: Dict[str, List[str]] = {}
    others = set()
    for line in map(str.strip, listing.splitlines()):
        if line.startswith("Module: "):
            module = line.split()[1]
        elif line.startswith("java/") and line.endswith(".class"):
            packages.setdefault(line.rpartition("/")[0].replace("/", "."), [module]).append(line)
        elif "/" in line:
            others.add(line.rpartition("/")[0].replace("/", "."))
    (ROOT / "other-packages").write_text("".join(f" {name} " for name in sorted(others)) + "\n")
    (ROOT / "packages").mkdir()
    for name, lines in packages.items():
        (ROOT / "packages" / name).write_text("".join(f"{line}\n" for line in lines))


def jvm_options(major: int) -> List[str]:
    """Options for a JVM that lives for one patch.

    A class archive would save an eighth of its time, but the JVM does not write the same
    one twice, and the image's ID would then differ from build to build.
    """
    options = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:-PrintWarnings"]
    options += ["-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-XX:-BytecodeVerificationRemote"]
    # Up to JDK 11 this table cannot grow, and javac's classes alone overfill it.
    options += ["-XX:+UnlockExperimentalVMOptions", "-XX:SymbolTableSize=150001"]
    return options + (["-Xbootclasspath/a:/opt/jdk/lib/tools.jar"] if major <= 8 else [])


def check_kit(options: List[str]) -> None:
    """Have the kit compile and run a test, as it will for a patch."""
    junit = sorted(map(str, (ROOT / "junit").iterdir()))
    work = "/tmp/check"
    os.mkdir(work)
    lists = [["token"], [], [work], ["/nowhere"], [work], [*junit, str(ROOT / "adapters.jar")]]
    lists += [["compile"], ["-proc:none"], [work, *junit], [work], [f"{SOURCE}/samples/Check.java"], []]
    lists += [["test"], [f"{work}/Check.class"], [], ["Check"], [], [], ["exit"]]
    script = b"".join(
        struct.pack(">I", len(words)) + b"".join(struct.pack(">I", len(w)) + w.encode() for w in words)
        for words in lists
    )
    Path("/tmp/commands").write_bytes(script)
    command = ["java", *options, "-Xmx256m", "-cp", str(ROOT / "kit.jar"), "drydock.Main"]
    subprocess.check_call([*command, "/tmp/commands", "/tmp/events"])
    events = Path("/tmp/events").read_text()
    if '"Check::passes","passed"' not in events or '"Check::fails","failed"' not in events:
        sys.exit("The test kit does not work on this JDK:\n" + events[-2000:])


def main() -> None:
    major = online.jdk_major()
    ant = "1.10.15" if major >= 8 else "1.9.16"
    wanted = {
        ROOT / "junit": ["junit:junit:4.13.2", "org.hamcrest:hamcrest-core:1.3"],
        ROOT / "ant/lib": [
            f"org.apache.ant:{name}:{ant}" for name in ("ant", "ant-launcher", "ant-junit", "ant-junit4")
        ],
    }
    names = [name for own in wanted.values() for name in own]
    download(names + (["org.junit.platform:junit-platform-launcher:1.3.2"] if major >= 8 else []))
    for folder, own in wanted.items():
        folder.mkdir(parents=True)
        for group, name, version in (artifact.split(":") for artifact in own):
            shutil.copy(DOWNLOADS.joinpath(*group.split("."), name, version, f"{name}-{version}.jar"), folder)
    with open("/build/out/packages", "a") as packages:
        packages.writelines(f"{name}\n" for name in names)
    compile_kit(major)
    shutil.copy(SOURCE / "samples/Sample.java", ROOT)
    if major >= 11:
        index_jdk()
    options = jvm_options(major)
    check_kit(options)
    (ROOT / "jvm.options").write_text("".join(f"{option}\n" for option in options))


if __name__ == "__main__":
    main()
