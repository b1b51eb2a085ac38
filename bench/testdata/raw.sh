# raw.sh FILE:OFFSET COMMAND...: count a command's hits with tracefs alone.
set -eu
t=/sys/kernel/tracing name=bench_$$ place=$1
shift
echo "p:$name/hit $place" >>$t/uprobe_events
mkdir $t/instances/$name
trap 'rmdir $t/instances/$name; echo "-:$name/hit" >>$t/uprobe_events' EXIT
echo "comm == \"${1##*/}\"" >$t/instances/$name/events/$name/hit/filter
echo 1 >$t/instances/$name/events/$name/hit/enable
"$@"
awk '/^(entries|overrun):/ { hits += $2 } END { print "answer=" hits }' $t/instances/$name/per_cpu/*/stats
