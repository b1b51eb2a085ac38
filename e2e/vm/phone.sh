#!/bin/sh
# phone.sh ROOT GUEST MODULES KEY IMAGE: furnish the root of a guest that stands for a phone,
# and pack it. It has busybox and dropbear, and no probesh. ROOT has its programs already.
set -eu
root=$1 guest=$2 modules=$3 key=$4 image=$5

cd "$root"
chmod 755 .
mkdir -p bin dev etc/dropbear lib proc root/.ssh run sys tmp
chmod 1777 tmp
cp "$guest/busybox" "$guest/ssh/dropbear" bin/
cp -r "$guest"/ssh/*.so.* "$modules" lib/
for library in libgcc_s.so.1 libstdc++.so.6; do
	cp -L "$("$CXX" -print-file-name="$library")" lib/
done
echo 'root:x:0:0::/root:/bin/sh' >etc/passwd
echo "$key" >root/.ssh/authorized_keys

cat >init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in virtio virtio_ring virtio_mmio failover net_failover virtio_net; do
	[ ! -e /lib/modules/$module.ko ] || insmod /lib/modules/$module.ko
done
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
dropbear -R -s
echo "guest: $(uname -srm) takes ssh"
exec sleep 3600
END
chmod +x init
find . | cpio --quiet -o -H newc -R 0:0 >"$image"
