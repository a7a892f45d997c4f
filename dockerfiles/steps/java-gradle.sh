#!/bin/bash
# The Gradle that is nearest to the major version WANTED, of those that run on this JDK.
jdk=$(javac -version 2>&1 | sed -nE 's/^javac (1\.)?([0-9]+).*/\2/p')
if ((jdk < 8)); then
	echo "No Gradle that runs on JDK $jdk is to be had; use JDK 8 or later."
	exit 1
fi
versions=([5]=5.6.4 [6]=6.8.2 [7]=7.4.2 [8]=8.11.1 [9]=9.3.1)
oldest=$((jdk <= 12 ? 5 : jdk <= 15 ? 6 : jdk <= 17 ? 7 : jdk <= 23 ? 8 : 9))
newest=$((jdk < 17 ? 8 : 9))
major=$((WANTED < oldest ? oldest : WANTED > newest ? newest : WANTED))
((major == WANTED)) || note "Gradle ${versions[major]} is used in place of version $WANTED"
conda_install /tmp/gradle-package --no-deps "gradle=${versions[major]}"
mv "$(dirname "$(dirname "$(readlink -f /tmp/gradle-package/bin/gradle)")")" /opt/gradle
rm -rf /opt/gradle/{docs,samples,src,media}
install -m 755 /build/java/bin/gradle /opt/java/bin
cp /build/java/init.gradle /opt/java
