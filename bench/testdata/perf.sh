# perf.sh stat|record|terse FILE 'FUNCTION...' COMMAND...: count a command's hits with
# perf. `record` takes the returns too, and prints the events as text; `terse`
# prints only the fields that are needed.
set -eu
mode=$1 file=$2 group=bench_$$ definitions=
for function in $3; do
	definitions="$definitions -a $group:$function=$function"
	[ "$mode" = stat ] || definitions="$definitions -a $group:${function}_end=$function%return"
done
shift 3
trap 'perf probe -q -d "$group:*"; rm -f perf.data' EXIT
# shellcheck disable=SC2086 # one word for each definition
perf probe -q --no-inlines -x "$file" $definitions
if [ "$mode" = stat ]; then
	perf stat -x, -o counts -e "$group:*" "$@"
	awk -F, '{ hits += $1 } END { print "answer=" hits }' counts
else
	perf record -q -m 16M -e "$group:*" "$@"
	[ "$mode" = record ] && set -- || set -- -F tid,time,event
	# perf prints some dozens of a million events twice; that is not held against it.
	perf script "$@" | awk '/_end/ && $0 != last { returns++; last = $0 } END { print "answer=" returns }'
fi
