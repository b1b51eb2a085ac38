# postgres.sh BIN init|run|serve: make a database in ./postgres, serve it for one run of pgbench
# and say what CPU time that took, or just serve it. It listens on a socket there alone.
set -eu
PATH=$1:$PATH
export PGDATA=$PWD/postgres/data PGHOST=$PWD/postgres
if [ "$(id -u)" = 0 ]; then
	chmod 755 .
	install -d -o postgres postgres
	exec setpriv --reuid=postgres --regid=postgres --clear-groups bash "$0" "$@"
fi
[ "$2" != init ] || { rm -rf "$PGDATA" && initdb --no-sync >/dev/null; }
serve=(postgres -k "$PGHOST" -c listen_addresses= -c fsync=off -c autovacuum=off)
[ "$2" != serve ] || exec "${serve[@]}" 2>"$PGHOST/log"
"${serve[@]}" 2>"$PGHOST/log" &
server=$!
trap 'kill -INT $server' EXIT
until pg_isready -q; do kill -0 $server && sleep 0.05; done
if [ "$2" = run ]; then
	pgbench --no-vacuum --select-only --protocol=prepared --client=2 --transactions=1500 postgres
else
	pgbench --initialize --quiet postgres
fi
trap - EXIT
kill -INT $server
wait $server
awk -v tick="$(getconf CLK_TCK)" '{ printf "cpu_ns=%.0f\n", ($16 + $17) * 1e9 / tick }' /proc/$$/stat
