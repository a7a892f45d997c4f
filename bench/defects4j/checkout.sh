#!/bin/bash
# Has the framework in /in/defects4j check out and build one bug, and leaves in /out:
#   tree/       the buggy tree, with the framework's jars that it uses under $JARS
#   built/      what building adds to the class path; of a class, only its name
#   properties, classpath, tests, javac
#               what the framework says of the tree, and how Ant called the compiler
#   absent      the files of the last of COMMITS whose content the repository lacks
#   compilepath the tree's jars that only the compiler was given, if it cannot do without them
#   ant         the target with which ANT_FILE gives the same files on its own, if any
# The loader sets PROJECT, BUG, REPOSITORY, COMMITS, JARS, ANT_FILE and ANT_OPTIONS.
set -euo pipefail
shopt -s nullglob
home=/in/defects4j
export ANT_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.awt.headless=true"

# The framework refuses to start without what init.sh downloads, needed or not.
stand_in() {
	mkdir -p "$home"/{project_repos,major/bin,framework/lib/{test_generation/{generation,runtime},build_systems/gradle/{dists,deps}}}
	echo "Defects4J version 3" >"$home/project_repos/README"
	if [ ! -e "$home/major/bin/ant" ]; then
		# Major's Ant carries JUnit, and some builds count on that.
		printf '#!/bin/sh\nexec /usr/bin/ant -lib "%s" "$@"\n' "$(printf '%s:' "$home"/framework/projects/lib/junit*.jar)" >"$home/major/bin/ant"
	fi
	# A copy that came as an archive has lost its modes.
	find "$home"/{framework/{bin,util},major/bin} "$home/framework/projects/$PROJECT"/*.sh -type f -exec chmod +x {} +
}

# Each commit is replaced by one without parents, and without the files that the pack
# lacks. The framework still finds it under its own hash.
unpack_history() (
	export GIT_DIR=$home/project_repos/$REPOSITORY.git GIT_NO_REPLACE_OBJECTS=1
	git init --quiet --bare --initial-branch=main
	git index-pack --stdin </in/history.pack >/dev/null
	for commit in $COMMITS; do
		git read-tree "$commit^{tree}"
		git ls-files --stage | cut -d' ' -f2 | git cat-file --batch-check | sed -n 's/ missing$//p' >/tmp/hashes
		git ls-files --stage | awk 'FILENAME != "-" { lacks[$1]; next } $1 != 160000 && $2 in lacks' /tmp/hashes - >/tmp/absent
		sed 's/^[0-7]*/0/' /tmp/absent | git update-index --index-info
		copy=$(git -c user.name=drydock -c user.email= commit-tree -m "$commit" "$(git write-tree)")
		git update-ref "refs/replace/$(git rev-parse "$commit")" "$copy"
	done
	cut -f2 /tmp/absent >/out/absent
	git update-ref refs/heads/main "$copy"
	git config --global remote.origin.fetch '+refs/replace/*:refs/replace/*'
)

# framework ARG... runs a command of the framework. If it fails, the cause comes last.
framework() {
	perl "$home/framework/bin/defects4j" "$@" >/tmp/log 2>&1 && return
	tail -n 200 /tmp/log
	echo "defects4j $* failed:"
	grep -E -A1 -m3 'error:|BUILD FAILED|fatal:|Could not|Unable to' /tmp/log || tail -n 3 /tmp/log
	return 1
}

# relocate turns the framework's paths into those of the tree.
relocate() { sed -E "s#$home(/framework(/projects)?)?#/work/$JARS#g" "$@"; }

save_tree() {
	cp defects4j.build.properties /out/properties
	mkdir /out/tree
	tar -c --exclude=.git --exclude=.svn . | tar -x -C /out/tree
	# These name the faulty classes, and the hooks' backups are of the fixed version.
	rm -f /out/tree/{defects4j.build.properties,.defects4j.config}
	find /out/tree -name '*.bak' -type f -delete
	{ grep -rlIZF "$home" /out/tree || true; } | while IFS= read -r -d '' file; do relocate -i "$file"; done
}

save_build() {
	local entry entries target
	IFS=: read -r -a entries < <(cat /tmp/classpath && echo)
	mkdir /out/built
	# Tests run with the JUnit in Ant's own class loader, whatever their class path has.
	for entry in "$home"/framework/projects/lib/junit*.jar "${entries[@]}"; do
		entry=$(realpath -ms "$entry")
		target=$(relocate <<<"$entry")
		[[ $target == /work/* && -e $entry ]] || continue
		target=${target#/work/}
		echo "$target" >>/out/classpath
		if [ -f "$entry" ]; then
			[ -e "/out/tree/$target" ] || install -D -m 644 "$entry" "/out/tree/$target"
		else
			mkdir -p "/out/built/$target"
			cp -aT "$entry" "/out/built/$target"
		fi
	done
	find /out/built -name '*.class' -exec truncate -s 0 {} +
	git ls-files -z --others '*.java' | xargs -0r cp --parents -t /out/built
}

classes() { find . -name '*.class' | LC_ALL=C sort; }

# given OPTION lists the values that the framework's build gave to an option of javac.
given() { sed -n "/^'$1'\$/{n;s/'//gp}" /out/javac; }

try_test_path() {
	local jars folders level encoding
	jars=$(given -classpath | tr : '\n' | sed -n 's#^/work/\(.*\.jar\)$#\1#p' | grep -vxFf /out/classpath) || return 0
	folders=$(sed -En 's#^d4j\.dir\.src\.(classes|tests)=#/work/#p' /out/properties)
	sed -En 's#^ *(/work/.*\.java)$#"\1"#p' /out/javac | grep -F "$folders" >/tmp/sources || return 0
	level=$(given -source | sed 's/^1\.//' | sort -n | tail -n 1)
	encoding=$(given -encoding | sed -n 1p)
	javac -proc:none ${level:+-source "$level"} -encoding "${encoding:-UTF-8}" -d "$(mktemp -d)" \
		-cp "$(sed 's#.*#/work/&:/out/tree/&#' /out/classpath | paste -sd:)" @/tmp/sources >/dev/null 2>&1 || echo "$jars" >/out/compilepath
}

built_files() {
	while IFS= read -r entry; do
		if [ -d "$entry" ]; then find "$entry" -type f; fi
	done </out/classpath | LC_ALL=C sort
}

try_own_build() {
	[ -f "/out/tree/$ANT_FILE" ] || return 0
	built_files >/tmp/expected
	mv "$home" /in/hidden
	local target
	for target in compile.tests compile-tests; do
		cd / && rm -rf /work && cp -a /out/tree /work && cd /work
		# The Ant in a bug's image has JUnit too.
		if /usr/bin/ant -lib "/work/$JARS/lib" -f "$ANT_FILE" "${ANT_OPTIONS[@]}" "$target" >/tmp/log 2>&1 &&
			! grep -qE 'Getting: (http|ftp)' /tmp/log && built_files | cmp -s - /tmp/expected; then
			echo "$target" >/out/ant
			return
		fi
		echo "$ANT_FILE does not give the framework's build by $target:"
		tail -n 8 /tmp/log
	done
}

stand_in
if [ -f /in/history.pack ]; then unpack_history; fi
framework checkout -p "$PROJECT" -v "${BUG}b" -w /work
cd /work
save_tree
D4J_DEBUG=1 framework export -p tests.all -o /out/tests
sed -n 's/^ *\[javac\] //p' /tmp/log >/out/javac
classes >/tmp/classes
framework export -p cp.test -o /tmp/classpath
# That compiles the source again, and a build that cleans first has lost the tests' classes.
if ! classes | cmp -s - /tmp/classes; then framework export -p tests.all -o /out/tests; fi
save_build
try_test_path
try_own_build
