# perf.sh stat|terse|stacks FILE 'FUNCTION...' COMMAND...: count a command's hits with
# perf. `terse` takes the returns too, and prints the fields that are needed as
# text. `stacks` records and unwinds each hit's stack.
set -eu
mode=$1 file=$2 group=bench_$$ definitions=
for function in $3; do
	definitions="$definitions -a $group:$function=$function"
	[ "$mode" != terse ] || definitions="$definitions -a $group:${function}_end=$function%return"
done
shift 3
trap 'perf probe -q -d "$group:*"; rm -f perf.data' EXIT
# shellcheck disable=SC2086 # one word for each definition
perf probe -q --no-inlines -x "$file" $definitions
if [ "$mode" = stat ]; then
	perf stat -x, -o counts -e "$group:*" "$@"
	awk -F, '{ hits += $1 } END { print "answer=" hits }' counts
elif [ "$mode" = stacks ]; then
	# Without -a, perf has missed all the hits of later backends, and reported no loss.
	# Its stacks end in libc, so one that reaches main counts as whole.
	perf record -q -a -o perf.data -m 16M --call-graph dwarf,16384 -e "$group:*" "$@"
	perf script -i perf.data --no-inline --show-lost-events -F event,ip,sym | awk -v group="$group" '
		$0 ~ group { stacks++ } $2 == "main" { whole++ } /PERF_RECORD_LOST/ { lost += $NF }
		END { printf "stacks=%d whole=%d lost=%d\n", stacks, whole, lost }'
else
	perf record -q -m 16M -e "$group:*" "$@"
	# perf prints some dozens of a million events twice; that is not held against it.
	perf script -F tid,time,event | awk '/_end/ && $0 != last { returns++; last = $0 } END { print "answer=" returns }'
fi
