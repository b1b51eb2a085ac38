# idle.sh SECONDS: launched by probesh, it reports what probesh and its keeper
# use meanwhile. Pages that the two share are counted once.
set -eu
pids="$PPID $(awk -v parent="$PPID" -v self=$$ '$4 == parent && $1 != self { print $1 }' /proc/[0-9]*/stat 2>/dev/null || true)"
each() { for pid in $pids; do cat /proc/"$pid"/$1; done; }
cpu() { each 'task/*/schedstat' | awk '{ ns += $1 } END { printf "%.0f", ns }'; }
sleep 1
before=$(cpu)
sleep "$1"
echo "cpu_ns=$(($(cpu) - before)) processes=$(each comm | wc -l)"
each smaps_rollup | awk '/^Pss:/ { kb += $2 } END { print "memory_kb=" kb }'
