# watch.sh cpu PROBESH ARG...: what a run that lasts 12 s or more uses in 10 s, once it has started.
# watch.sh memory PROBESH SECONDS LIVES: its mean memory over each life of a busy Redis.
set -e
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT

# ours lists the shell and its keeper.
ours() {
    echo $shell
    for child in $(cat /proc/$shell/task/*/children); do
        if grep -q __keeper /proc/$child/cmdline; then echo $child; fi
    done
}
cpu_ns() { for pid in $(ours); do cat /proc/$pid/task/*/schedstat; done | awk '{ n += $1 } END { printf "%.0f", n }'; }
memory_kb() { for pid in $(ours); do grep RssAnon /proc/$pid/status; done | awk '{ n += $2 } END { print n }'; }

start_redis() {
    rm -f redis.sock
    ./watched-redis --port 0 --unixsocket redis.sock --save '' >/dev/null &
    server=$!
    until [ -S redis.sock ]; do sleep 0.05; done
    redis-benchmark -s redis.sock -t set,get -l -q >/dev/null 2>&1 &
    client=$!
}

if [ "$1" = cpu ]; then
    "${@:2}" >/dev/null &
    shell=$!
    sleep 2
    before=$(cpu_ns)
    sleep 10
    echo "cpu_ns=$(($(cpu_ns) - before))"
    exit
fi

cp "$(command -v redis-server)" watched-redis
start_redis
"$2" watch watched-redis call --over 5ms --pid watched-redis >watch.out &
shell=$!
for life in $(seq "$4"); do
    # The collector makes it rise and fall every few seconds. The first readings are of the start-up.
    for _ in $(seq "$3"); do sleep 1 && memory_kb; done |
        awk -v life=$life 'NR > 15 { sum += $1; n++ } END { printf "life%d_kb=%d\n", life, sum / n }'
    kill $client $server
    wait $client $server || true
    start_redis
done
echo "gaps=$(grep -c 'is watched again' watch.out)"
