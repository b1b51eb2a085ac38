#!/bin/sh
# initramfs.sh ROOT BUSYBOX PROBESH IMAGE: furnish a guest's root, and pack it.
# ROOT has the scripts and their programs already. $CXX and $GOARCH are the guest's.
set -eu
root=$1 busybox=$2 probesh=$3 image=$4

cd "$root"
mkdir bin dev lib proc run sys tmp
ln -s lib lib64
cp "$busybox" "$probesh" bin/

case $GOARCH in
arm64) loader=ld-linux-aarch64.so.1 ;;
amd64) loader=ld-linux-x86-64.so.2 ;;
esac
for library in "$loader" libc.so.6 libm.so.6 libgcc_s.so.1 libstdc++.so.6; do
	cp -L "$("$CXX" -print-file-name="$library")" lib/
done

# Like a small phone image, it has no ld.so.cache, and tracefs is not mounted.
cat >init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
echo "guest: $(uname -srm)"
/vm.test -test.run TestInGuest -test.v -test.timeout 10m >/tmp/log 2>&1
status=$?
# The serial line is slow, so a run that passed gives only its results.
if [ $status = 0 ]; then grep -e '--- ' /tmp/log; else cat /tmp/log; fi
echo "guest status $status"
stty sane # which waits until all is sent
poweroff -f
END
chmod +x init
find . | cpio --quiet -o -H newc >"$image"
