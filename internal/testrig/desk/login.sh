# Runs its arguments in a desk, as the desk's user, in the same folder and with
# the same pid. desk.go puts the variables above this text.
set -e
echo $$ >"$cgroup/${DESK_CGROUP:-login}/cgroup.procs"
unset DESK_CGROUP DBUS_SESSION_BUS_ADDRESS WAYLAND_DISPLAY XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME
export HOME="$desk/home" XDG_RUNTIME_DIR="/run/user/$uid"
exec nsenter --target "$holder" --mount --cgroup --net \
	setpriv --reuid "$uid" --regid "$uid" --init-groups \
	sh -c 'cd "$0" && USER=$(id -un) && export USER LOGNAME="$USER" && exec "$@"' "$PWD" "$@"
