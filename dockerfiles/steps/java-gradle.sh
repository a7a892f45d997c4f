#!/bin/bash
# The Gradle that is nearest to WANTED, of those that run on this JDK.
# WANTED is the version of the project's wrapper, and is empty without one.
jdk=$(javac -version 2>&1 | sed -nE 's/^javac (1\.)?([0-9]+).*/\2/p')
if ((jdk < 8)); then
	echo "No Gradle that runs on JDK $jdk is to be had; use JDK 8 or later."
	exit 1
fi
versions=([5]=5.6.4 [6]=6.8.2 [7]=7.4.2 [8]=8.11.1 [9]=9.3.1)
oldest=$((jdk <= 12 ? 5 : jdk <= 15 ? 6 : jdk <= 17 ? 7 : jdk <= 23 ? 8 : 9))
newest=$((jdk < 17 ? 8 : 9))
wanted_major=${WANTED%%.*}
wanted_major=${wanted_major:-8}
major=$((wanted_major < oldest ? oldest : wanted_major > newest ? newest : wanted_major))
version=${versions[major]}

# install_gradle VERSION PREFIX puts a Gradle in /opt/gradle-VERSION. A lock lists the package under PREFIX.
install_gradle() {
	local home=/opt/gradle-$1
	conda_install "$2" --no-deps "gradle=$1"
	mv "$(dirname "$(dirname "$(readlink -f "$2/bin/gradle")")")" "$home"
	rm -rf "$home"/{docs,samples,src,media}
}

install_gradle "$version" /tmp/gradle-package
ln -s "gradle-$version" /opt/gradle
if [ -n "$WANTED" ] && [ "$WANTED" != "$version" ]; then
	note "Gradle $version is used in place of the wrapper's $WANTED"
fi

# The project's plugins may need what the wrapper's version has and this one lacks. The next major
# version has it, but breaks more builds than it mends, so tools.py turns to it only when told to.
later=$(printf '%s\n' "$WANTED" "$version" | sort -V | tail -n 1)
if [ "$later" != "$version" ] && ((major < newest)); then
	install_gradle "${versions[major + 1]}" /tmp/gradle-next-package
	ln -s "gradle-${versions[major + 1]}" /opt/gradle-next
fi

# Many builds ask git for their version, and a tree has no history. This one stands in: an empty commit, tagged v0.0.0.
(
	export GIT_DIR=/opt/java/history GIT_AUTHOR_DATE="@$EPOCH +0000" GIT_COMMITTER_DATE="@$EPOCH +0000"
	git=(git -c user.name=drydock -c user.email=drydock@localhost)
	git init --quiet --bare --template= --initial-branch=main
	commit=$("${git[@]}" commit-tree -m "No history" "$(git mktree </dev/null)")
	git update-ref HEAD "$commit"
	"${git[@]}" tag -m "No history" v0.0.0
)
install -m 755 /build/java/bin/gradle /opt/java/bin
cp /build/java/init.gradle /opt/java
