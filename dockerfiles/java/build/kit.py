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
EPOCH = 946684800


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
    """List the classes of each java.* package, for the kit's Libraries."""
    listing = subprocess.check_output(["jimage", "list", "/opt/jdk/lib/modules"], universal_newlines=True)
    module = ""
    packages: Dict[str, List[str]] = {}
    for line in map(str.strip, listing.splitlines()):
        if line.startswith("Module: "):
            module = line.split()[1]
        elif line.startswith("java/") and line.endswith(".class"):
            packages.setdefault(line.rpartition("/")[0].replace("/", "."), [module]).append(line)
    (ROOT / "packages").mkdir()
    for name, lines in packages.items():
        (ROOT / "packages" / name).write_text("".join(f"{line}\n" for line in lines))


def train(command: List[str], major: int) -> List[str]:
    """Have the kit compile and test as it will for a patch, and return the classes that it loads."""
    junit = sorted(map(str, (ROOT / "junit").iterdir()))
    work = Path("/tmp/training")
    work.mkdir()
    tests = ["Training", "Lambdas"] if major >= 8 else ["Training"]
    lists = [["token"], [], [f"{work}"], ["/nowhere"], [str(work)], [*junit, str(ROOT / "adapters.jar")]]
    levels = [["-source", "8", "-target", "8"], ["--release", "8"]] if major > 8 else []
    for names, options in [(["Broken"], []), *((["Sample", *tests], options) for options in [*levels, []])]:
        sources = [f"{SOURCE}/training/{name}.java" for name in names]
        lists += [
            ["compile"],
            ["-g", "-proc:none", "-encoding", "UTF-8", *options],
            [str(work), *junit],
            [str(work)],
            sources,
            [],
        ]
    compiled = [f"{work}/{name}.class" for name in [*tests, "Training$1", "Training$2", "Training$Kind"]]
    lists += [["test"], compiled, [], tests, [], [], ["exit"]]
    script = b"".join(
        struct.pack(">I", len(words)) + b"".join(struct.pack(">I", len(w)) + w.encode() for w in words)
        for words in lists
    )
    Path("/tmp/commands").write_bytes(script)
    listing = Path("/tmp/loaded")
    dump = [f"-XX:DumpLoadedClassList={listing}"] if major >= 8 else []
    subprocess.check_call([*command, "-Xshare:off", *dump, "drydock.Main", "/tmp/commands", "/tmp/events"])
    if '"Training::usesTheLibrary","passed"' not in Path("/tmp/events").read_text():
        sys.exit("The test kit does not work on this JDK:\n" + Path("/tmp/events").read_text()[-2000:])
    lines = listing.read_text().splitlines() if dump else []
    return sorted(
        {line if line.startswith("@") else line.split()[0] for line in lines if line and line[0] != "#"},
        key=lambda line: (line[0] == "@", line),
    )


def archive(major: int) -> None:
    """Write the JVM's options, and the class archive that spares it parsing javac at each start."""
    os.utime(ROOT / "kit.jar", (EPOCH, EPOCH))
    options = [
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-PrintWarnings",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
    ]
    options += ["-XX:TieredStopAtLevel=1", "-XX:-BytecodeVerificationRemote"]
    if major <= 8:
        options.append("-Xbootclasspath/a:/opt/jdk/lib/tools.jar")
    command = ["java", *options, "-Xmx256m", "-cp", str(ROOT / "kit.jar")]
    names = train(command, major)
    if names:
        Path("/tmp/classlist").write_text("".join(f"{name}\n" for name in names))
        options.append(f"-XX:SharedArchiveFile={ROOT}/kit.jsa")
        # An archive holds the times of its jars, which the layer is about to fix.
        subprocess.check_call(
            [
                "find",
                "/opt/jdk/",
                "(",
                "-name",
                "*.jar",
                "-o",
                "-name",
                "modules",
                ")",
                "-newermt",
                f"@{EPOCH}",
                "-exec",
                "touch",
                "-d",
                f"@{EPOCH}",
                "{}",
                "+",
            ]
        )
        subprocess.check_call(
            [*command, options[-1], "-Xshare:dump", "-XX:SharedClassListFile=/tmp/classlist"], stdout=subprocess.DEVNULL
        )
        options.append("-Xshare:auto")
    (ROOT / "jvm.options").write_text("".join(f"{option}\n" for option in options))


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
    shutil.copy(SOURCE / "training/Sample.java", ROOT)
    if major >= 11:
        index_jdk()
    archive(major)


if __name__ == "__main__":
    main()
