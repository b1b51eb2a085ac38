#!/bin/sh
# build.sh OUT: compile the guest's programs, with the compilers in the environment.
set -eu
out=$1
cd src

# What distributions build with: pointer authentication and landing pads.
case $GOARCH in
arm64) hardened=-mbranch-protection=standard ;;
amd64) hardened=-fcf-protection=full ;;
esac

$CC -g -O2 -fPIC -shared -o "$out/libscale.so" scale.c
$CC -g -O2 -fPIC -shared -DFACTOR=5 -o "$out/libscale-new.so" scale.c
work() { $CC -g -pthread -fno-optimize-sibling-calls work.c -L"$out" -lscale -Wl,-rpath,/fixtures -Wl,--enable-new-dtags "$@"; }
work -O0 -o "$out/plain"
work -O2 -fomit-frame-pointer -o "$out/optimised"
work -O2 $hardened -o "$out/hardened"
$CC -O2 -o "$out/fifos" fifos.c
$CXX -g -O2 $hardened -o "$out/throws" throws.cc
$CC -w -g -O1 -o "$out/split" ../../../testdata/analysis/split.c
go build -o "$out/grows" grows.go
sh ../../../testdata/sources/webkit/build.sh "$out/webkit" -DLATER
cp ../../../testdata/sources/webkit/draws.json "$out/webkit"

# These say in their comments which values are right.
cp ../../../testdata/values/* "$out"
$CXX -g -O2 -o "$out/containers" "$out/containers.cc"
clang --target="$($CC -dumpmachine)" -g -O0 -finstrument-functions -o "$out/hooks" "$out/hooks.c"
(cd "$out" && go build -o values values.go)
$CC -g -O2 -o "$out/tagged" tagged.c
jumps=../../../testdata/sources/jumps
$CC -g -O2 $hardened -o "$out/jumps" $jumps/plain.c $jumps/dispatch.c
$CC -g -O2 $hardened -o "$out/contexts" $jumps/fibers.c $jumps/dispatch.c
$CC -g -O2 -DASSEMBLY -o "$out/transfers" $jumps/fibers.c $jumps/dispatch.c
$CC -g -O2 $hardened -pthread -o "$out/migrates" $jumps/migrates.c
