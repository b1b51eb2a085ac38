# Runs as root in a desk's new namespaces, furnishes them, and holds them open
# until its standard input closes. Then it kills all at the desk, even if the
# test itself was killed. desk.go sets the variables.

# An account and a sudoers file, mounted over the machine's own.
mkdir "$desk/etc" "$desk/home"
chown "$uid:$uid" "$desk/home"
cd "$desk/etc"
{ cat /etc/passwd; echo "$name:x:$id:$id::$desk/home:/bin/sh"; } >passwd
{ cat /etc/group; echo "$name:x:$id:"; echo "$name-extra:x:$extra:$name"; } >group
hash='$6$probesh$OuRG9cQPG1Q25THeOV5LFvi.FBUgfW32Gw6wwxOHayBkHopnpNLLQIpj2tdUmTo080rqkC1/7J5Yj2XOOePd01' # of "sesame"
printf 'root:*:19000::::::\n%s:%s:19000::::::\n' "$name" "$hash" >shadow
{
	echo 'Defaults env_reset, use_pty, !fqdn, !lecture'
	echo 'Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"'
	echo 'root ALL=(ALL:ALL) ALL'
	case ${sudo:-free} in
	free) echo "$name ALL=(ALL:ALL) NOPASSWD: ALL" ;;
	password) echo "$name ALL=(ALL:ALL) ALL" ;;
	esac
} >sudoers
chmod 440 shadow sudoers
for file in passwd group shadow sudoers; do
	mount --bind "$file" "/etc/$file"
done
if [ "$sudo" = missing ]; then
	# In an overlay, the character device 0:0 hides the file below it.
	bin=$(dirname "$(realpath "$(command -v sudo)")")
	mkdir hiding
	mount -t tmpfs tmpfs hiding
	mknod hiding/sudo c 0 0
	mount -t overlay -o "lowerdir=$PWD/hiding:$bin" overlay "$bin"
fi
case $sudo in doas*)
	# As on postmarketOS: doas wants a password, and sudo is a script that runs it.
	mkdir rules
	mount -t tmpfs -o mode=755 tmpfs rules
	cp passwd group shadow rules/
	echo "permit persist $name" >rules/doas.conf
	mount -t overlay -o "lowerdir=$PWD/rules:/etc" overlay /etc
	bin=$(dirname "$(realpath "$(command -v sudo)")")
	mkdir shim
	mount -t tmpfs -o mode=755 tmpfs shim
	if [ "$sudo" = doas ]; then
		mknod shim/sudo c 0 0
	else
		cat >shim/sudo <<-'END'
			#!/bin/sh
			while getopts n option; do [ "$option" = n ] && flags=-n || exit 1; done
			shift $((OPTIND - 1))
			exec doas $flags -- "$@"
		END
		chmod 755 shim/sudo
	fi
	mount -t overlay -o "lowerdir=$PWD/shim:$bin" overlay "$bin"
	;;
esac

# A user manager exits without a word unless /run/systemd/system exists.
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/systemd/system "/run/user/$uid"
chown "$uid:$uid" "/run/user/$uid"
chmod 700 "/run/user/$uid"

# To move a process, a user must own a cgroup above both ends of the move.
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir /sys/fs/cgroup/login /sys/fs/cgroup/manager
echo $$ >/sys/fs/cgroup/login/cgroup.procs
chmod 755 /sys/fs/cgroup
chown -R "$uid:$uid" /sys/fs/cgroup

echo ready
cat
echo 1 >/sys/fs/cgroup/cgroup.kill
