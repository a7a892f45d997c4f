#!/bin/bash
# Maven, Ant, a JUnit for projects that bring none, and the program that runs tests directly.
# Maven 3.9 needs JDK 8, and breaks plugins as old as the projects that still use it.
maven=3.9.9
[ -d "$JAVA_HOME/jre" ] && maven=3.8.7
conda_install /tmp/maven-package --no-deps "maven=$maven"
mv /tmp/maven-package/opt/maven /opt/maven
install -D -m 755 -t /opt/java/bin /build/java/bin/{mvn,ant}
python -B /build/java/build/kit.py
