#!/bin/sh
# build.sh ROOT DEBUG: put stripped programs into a phone's root, and their debug files into DEBUG.
set -eu
root=$1 debug=$2
cd "$(dirname "$0")/../testdata/src"
mkdir -p "$root/usr/lib" "$root/usr/bin"

$CC -g -O2 -fPIC -shared -Wl,--build-id -o "$root/usr/lib/libscale.so" scale.c
$CC -g -O2 -pthread -fno-optimize-sibling-calls -mbranch-protection=standard -Wl,--build-id \
	-o "$root/usr/bin/work" work.c -L"$root/usr/lib" -lscale
$OBJCOPY --only-keep-debug "$root/usr/bin/work" "$debug/work.debug"
$OBJCOPY --strip-all "$root/usr/bin/work"

sh ../../../testdata/sources/webkit/build.sh "$debug/webkit" -DLATER
mv "$debug/webkit/libwebkitgtk-6.0.so.4" "$root/usr/lib"
mv "$debug/webkit/epiphany" "$root/usr/bin"
rm "$debug/webkit/symbols-only.debug"
cp ../../../testdata/sources/webkit/draws.json "$debug/webkit"
