# Runs on the device, in a POSIX shell with busybox's tools, and becomes the agent.
#
# The shell reads this text from its standard input, which afterwards carries
# probesh's file and then the link. So all of it is read before the last line runs.
#
# login.go sets these above this text:
#   mark                   begins each line that is meant for the workstation
#   sum_amd64, sum_arm64   the SHA-256 of the file that it can send, if it has one
#   version, agent_arg     its own version, and the argument that starts an agent

say() { printf '\n%s %s\n' "$mark" "$*"; }

has_sum() {
	[ -f "$1" ] && found=$(sha256sum <"$1") && [ "${found%% *}" = "$sum" ]
}

runs() { "$1" --version </dev/null >/dev/null 2>&1; }

become_agent() {
	umask "$login_umask"
	exec "$1" "$agent_arg" "$mark"
}

# Succeeds if no other user can put another folder in the place of one in $1.
# Who is in a group cannot be told from here, so none may write. That covers ACLs too.
is_safe_parent() {
	up=$(cd "$1" && pwd -P) || return
	set -- /
	while [ -n "$up" ]; do
		set -- "$@" "$up"
		up=${up%/*}
	done
	[ -z "$(find "$@" -prune \( ! -user 0 ! -user "$uid" -o \( -perm -002 -o -perm -020 \) ! -perm -1000 \) -print)" ]
}

# Succeeds if the folder $1 is now one that only this user can write.
make_private() {
	[ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ] && is_safe_parent "${1%/*}/" && chmod 700 "$1"
}

use_copy_in() {
	file=$1/$sum/probesh
	if [ -f "$file" ] && make_private "$1" && [ -O "$file" ] && has_sum "$file" && runs "$file"; then
		touch -c "$1/$sum"
		become_agent "$file"
	fi
}

# Removes all but the three copies that were used last.
tidy() {
	ls -t "$1" | tail -n +4 | while read -r old; do rm -rf "${1:?}/$old"; done
}

# Asks for the file, and puts it at $1. All that is sent is read, even if the disk is full.
receive() {
	say send
	read -r size || exit 1
	head -c "$size" | { gzip -d >"$1"; cat >/dev/null; }
}

# Sets why, if the folder $1 cannot take a copy.
install_in() {
	part=$1/$sum/part-$mark
	why='cannot be written'
	mkdir -p "$1" || return
	why='others could change what is in it'
	make_private "$1" || return
	why='is full, or cannot be written'
	mkdir -p "$1/$sum" && echo '#!/bin/sh' >"$part" && chmod 700 "$part" || return
	why='does not let programs run (noexec)'
	runs "$part" || return
	tidy "$1"
	why='has too little room'
	receive "$part" && has_sum "$part" && mv -f "$part" "$1/$sum/probesh" || return
	why='took the file, which does not run there'
	runs "$1/$sum/probesh"
}

upload_to() {
	if install_in "$1" 2>/dev/null; then
		become_agent "$1/$sum/probesh"
	fi
	if make_private "$1" 2>/dev/null; then
		rm -f "$part"
		rmdir "$1/$sum" "$1" 2>/dev/null
	fi
	say unfit "$1: $why"
}

# Prints the folder $1 without symbolic links, which another user might point elsewhere.
unlinked() { (cd "$1" 2>/dev/null && pwd -P) || printf '%s\n' "$1"; }

# Calls the function $1 with each folder that may hold a copy, best first.
each_folder() {
	cache=${XDG_CACHE_HOME:-$HOME/.cache}
	case $cache in /.cache) ;; /*) "$1" "$(unlinked "$cache")/probesh-agent" ;; esac
	for parent in "$TMPDIR" /tmp /var/tmp "$XDG_RUNTIME_DIR" /dev/shm; do
		case $parent in /*) [ ! -d "$parent" ] || "$1" "$(unlinked "$parent")/probesh-agent-$uid" ;; esac
	done
}

main() {
	machine=$(uname -m)
	case $machine in
	x86_64) sum=$sum_amd64 ;;
	aarch64) sum=$sum_arm64 ;;
	*) sum= ;;
	esac
	say machine "$machine"
	for tool in id find sha256sum head gzip; do
		command -v "$tool" >/dev/null || { say lacks "$tool"; return; }
	done
	uid=$(id -u)
	login_umask=$(umask)
	umask 077
	installed=$(command -v probesh)

	if [ -z "$sum" ]; then
		case $([ -z "$installed" ] || "$installed" --version </dev/null) in
		"probesh $version linux/"*) become_agent "$installed" ;;
		esac
		say no-file
		return
	fi
	# The installed file goes first, since sudoers may allow no other.
	if has_sum "$installed" && runs "$installed"; then
		become_agent "$installed"
	fi
	each_folder use_copy_in
	trap 'rm -f "$part"' EXIT
	trap 'exit 1' HUP PIPE TERM
	each_folder upload_to
	say no-room
}

main; exit
