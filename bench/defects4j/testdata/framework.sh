#!/bin/bash
# A stand-in for the framework's command, with the habits that the loader must cope with.
set -euo pipefail
home=$(realpath "$(dirname "$0")/../..")
grep -q 'version 3' "$home/project_repos/README"
test -x "$home/major/bin/ant" -a -d "$home/framework/lib/build_systems/gradle/deps"
projects=$home/framework/projects

case "$1 $3" in
"checkout Kit")
	bug=${5%b} work=$7
	IFS=, read -r _ buggy fixed _ < <(grep "^$bug," "$projects/Kit/active-bugs.csv")
	git clone --quiet "$home/project_repos/kit.git" "$work"
	cd "$work"
	git diff --stat "$buggy" "$fixed"
	git checkout --quiet "$fixed"
	cp src/kit/Sum.java src/kit/Sum.java.bak
	if [ -d "$projects/Kit/build_files/$fixed" ]; then cp "$projects/Kit/build_files/$fixed"/* .; fi
	# A library that the tests' source needs, and that is not on their class path.
	echo 'package marks; public @interface Slow {}' >/tmp/Slow.java
	javac --release 8 -d /tmp/marks /tmp/Slow.java
	jar -c -M -f marks.jar -C /tmp/marks marks
	echo "jar=file://$projects/Kit/lib/words.jar" >jars.properties
	printf 'd4j.dir.src.classes=src\nd4j.dir.src.tests=test\nd4j.classes.modified=kit.Sum\n' >defects4j.build.properties
	echo "vid=$5" >.defects4j.config
	git apply "$projects/Kit/patches/$bug.src.patch"
	git add --all
	;;
"export tests.all")
	"$home/major/bin/ant" ${D4J_DEBUG:+-v} -f "$projects/Kit/Kit.build.xml" -Dbasedir="$PWD" -Dd4j.workdir="$PWD" -Dd4j.home="$home" compile.tests
	printf kit.SumTest >"$5"
	;;
"export cp.test")
	# Some builds clean before they compile the source.
	[ -f build.xml ] || rm -r out/test
	printf %s "$PWD/out/main:$PWD/out/test:$projects/Kit/lib/words.jar:$PWD/absent.jar" >"$5"
	;;
*) exit 2 ;;
esac
