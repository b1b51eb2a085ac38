# redis.sh REQUESTS [PROBESH TOOL]: serve so many GETs and one KEYS, with a tool attached to call(),
# and say what CPU time a GET took. The server listens on a socket in this folder alone.
set -eu
requests=$1
shift
cp -L "$(command -v redis-server)" server # a copy, so that no other server pays
./server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes >/dev/null &
server=$!
trap 'kill $server; wait $server' EXIT
ask() { redis-cli -s redis.sock "$@"; }
until ask ping >/dev/null 2>&1; do kill -0 $server && sleep 0.05; done
ask debug populate 200000 >/dev/null
if [ $# -gt 0 ]; then
	"$1" --verbose "$2" --json --pid $server server call >answer 2>said &
	tool=$!
	until grep -qs '^tracing process' said; do kill -0 $tool && sleep 0.05; done
fi
cpu() { cut -d' ' -f1 /proc/$server/schedstat; }
before=$(cpu)
redis-benchmark -s redis.sock -t get -n "$requests" -q >/dev/null
used=$(($(cpu) - before))
echo "call_ns=$((used / requests)) cpu_ns=$used"
if [ $# -gt 0 ]; then
	ask keys 'none*' >/dev/null
	kill $tool
	wait $tool || true
	grep -o '"cost":[0-9.]*' answer | awk -F: '{ printf "cost_per_mille=%d\n", 1000 * $2 }'
	rm said
	[ "$2" != tree ] || grep -q keysCommand answer
fi
echo "answer=$requests"
