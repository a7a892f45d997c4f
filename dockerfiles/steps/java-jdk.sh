#!/bin/bash
# JDK VERSION, with its home at LINK.
prefix=/opt/openjdk-$VERSION
conda_install "$prefix" "openjdk=$VERSION"
home=$(dirname "$(dirname "$(readlink -f "$prefix/bin/javac")")")
ln -s "$home" "$LINK"
rm -rf "$home"/{jmods,demo,sample,man,src.zip,lib/src.zip} "$prefix"/{include,var/cache,share/{locale,gir-1.0,gtk-doc}}
find "$prefix" \( -name '*.a' -o -name '*.diz' -o -name '*.debuginfo' \) -delete
"$LINK/bin/javac" -version
