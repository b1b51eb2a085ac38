# why.sh redis|POSTGRES_BIN REQUESTS none|perf|PROBESH: serve so many requests while a tool records
# the server, which it joins by its pid. Prints the server's CPU time, and what the tool lost.
set -eu
kind=$1 requests=$2 tool=$3
if [ "$kind" = redis ]; then
	port=$((20000 + $$ % 10000))
	redis-server --bind 127.0.0.1 --port $port --save '' >/dev/null &
	server=$!
	until redis-cli -p $port ping >/dev/null 2>&1; do kill -0 $server && sleep 0.05; done
	load() { redis-benchmark -p $port -t set,get -n $((requests / 2)) -q; }
else
	bash postgres.sh "$kind" serve &
	server=$!
	until "$kind/pg_isready" -q -h "$PWD/postgres"; do kill -0 $server && sleep 0.05; done
	load() { "$kind/pgbench" -h "$PWD/postgres" -U postgres --no-vacuum --client=4 --transactions=$((requests / 4)) postgres; }
fi
trap 'kill -INT $server; wait' EXIT

# A server's children count once it has collected them.
used() { awk -v tick="$(getconf CLK_TCK)" '{ printf "%.0f", ($14 + $15 + $16 + $17) * 1e9 / tick }' /proc/$server/stat; }

case $tool in
none) ;;
perf) perf record -q -o perf.data -p $server -c 1 -e cpu-clock/period=1003009/ --call-graph dwarf \
	-e sched:sched_switch -e sched:sched_waking & ;;
*) "$tool" why --pid $server --json --save why.trace >why.json & ;;
esac
recorder=$!
sleep 1
before=$(used)
load >/dev/null
sleep 0.2
echo "cpu_ns=$(($(used) - before)) answer=$requests"
[ "$tool" != none ] || exit 0
kill -TERM $recorder
wait $recorder || true
if [ "$tool" = perf ]; then
	perf report -i perf.data --stats 2>/dev/null | awk '$1 == "LOST" { lost = $3 } END { print "lost=" lost + 0 }'
	echo "written=$(stat -c %s perf.data)"
	rm perf.data
else
	"$tool" -c '
whole = load_trace("why.trace").overview()
causes = [cause for cause in whole.causes if cause.reason != "interrupt"]
print("stacks=%d" % sum([cause.samples for cause in causes]), "lost=%d" % whole.lost)
print("whole=%d" % sum([cause.samples for cause in causes if cause.functions and not cause.truncated]))'
fi
