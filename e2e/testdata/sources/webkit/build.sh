#!/bin/sh
# build.sh OUT [FLAG...]: build a stripped stand-in WebKit, its debug file and a
# browser in OUT, which must be absolute. $CC, $CXX and $OBJCOPY may be a guest's.
set -eu
out=$1 lib=$1/libwebkitgtk-6.0.so.4
shift
cd "$(dirname "$0")"
mkdir -p "$out"
${CXX:-g++} -g -O2 -fPIC -shared -fvisibility=hidden -Wl,--build-id "$@" -o "$lib" webkit.cc
${OBJCOPY:-objcopy} --only-keep-debug "$lib" "$out/webkit.debug"
${OBJCOPY:-objcopy} --strip-debug "$lib" "$out/symbols-only.debug"
${OBJCOPY:-objcopy} --strip-all "$lib"
${CC:-gcc} -O1 -o "$out/epiphany" epiphany.c -ldl -Wl,-rpath,'$ORIGIN'
