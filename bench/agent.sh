#!/bin/bash
# What a real cnagent costs its host, with TLS and five weeks of history, beside collectd and node_exporter.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive cnagent python3 ss collectd prometheus-node-exporter
need_data peers/agents.sh
need_root
seconds=60 # A whole slot, so that closing and storing one is paid for.
work=$(mktemp -d)
cluster=$work/cluster
trap 'ogive down --dir "$cluster" >/dev/null 2>&1; wait; rm -rf "$work"' EXIT
describe_machine

write_past() {
    mkdir "$work/past"
    printf 'node,cpu_cores,mem_gib\npast,%s,%s\n' "$(nproc)" "$(awk '/^MemTotal/ { print $2 / 2^20 }' /proc/meminfo)" \
        >"$work/past/nodes.csv"
    awk 'BEGIN {
        print "time,node,cpu_util,mem_util"
        for (t = 0; t < 35 * 86400; t += 60)
            printf "%d,past,%.1f,%.1f\n", t, 20 + 10 * sin(t / 13751) + 10 * rand(), 20 + 5 * rand()
    }' >"$work/past/usage.csv"
}

cpu_ns() {
    python3 -c 'import sys, time; print(time.clock_gettime_ns((~int(sys.argv[1]) << 3) | 2))' "$agent"
}

# TCP payload, so with TLS's own bytes, as collectd's is UDP payload.
bytes_sent() {
    ss -HtinpO state established | sed -n "/pid=$agent,/s/.* bytes_sent:\([0-9]*\).*/\1/p"
}

peer() {
    sed -n "$1" "$work/peers.txt" | head -n 1
}

ogive up --dir "$cluster" >/dev/null
ogive down --dir "$cluster" >/dev/null
config=$(echo "$cluster"/local/*/cnagent.yaml)
sed -i '/^heartbeat:/d' "$config" "$cluster/local/gnaggd.yaml" # A local cluster's are quicker than the default.
# A local cluster gives way to nobody. This one has the rules of a shared host, and opening hours.
sed -i '/^owner:/,/^[a-z]/{/^owner:/d;/^ /d}' "$config"
echo 'owner: {hours: Sun-Sat, io_pressure: 100%}' >>"$config"
write_past
cnagent import "$work/past" --shift --config "$config" | tail -n 1
ogive up --dir "$cluster" >/dev/null
agent=$(cat "${config%.yaml}.pid")
for duration in 10m 1h 4h 1d; do
    ogive match --config "$cluster/client.yaml" --cpu 10m --memory 1Mi --for $duration &>/dev/null || true
done

# The window lies over collectd's, which comes last.
: >"$work/peers.txt"
PEERS_OUT=$work bash "$OGIVE_DATA/peers/agents.sh" >"$work/peers.txt" 2>&1 &
peers=$!
until grep -q '^#.* collectd' "$work/peers.txt" || ! kill -0 $peers 2>/dev/null; do sleep 1; done
cpu_before=$(cpu_ns)
bytes_before=$(bytes_sent)
sleep $seconds
cpu_ms=$(quotient $(($(cpu_ns) - cpu_before)) $((seconds * 1000000)) 3)
bytes=$(quotient $(($(bytes_sent) - bytes_before)) $seconds 1)
rss_kib=$(awk '/^VmRSS/ { print $2 }' "/proc/$agent/status")
wait $peers || die "peers/agents.sh failed: $(tail -n 5 "$work/peers.txt")"
grep -E '^#|^node_exporter|^collectd|cpu_ms_per_sample' "$work/peers.txt"
echo "cnagent: $cpu_ms ms of CPU a sample, $bytes B/s to its gateway, $(quotient "$rss_kib" 1024 1) MiB RSS," \
    "of which $(awk '/^RssAnon/ { printf "%.1f", $2 / 1024 }' "/proc/$agent/status") MiB are its own"

target "CPU a sample, of collectd's" "$(quotient "$cpu_ms" "$(peer 's/.* cpu_ms_per_sample=\([0-9.]*\).*/\1/p')")" '<=' 1
target "RSS, of node_exporter's" "$(quotient "$rss_kib" "$(peer 's/^node_exporter:.*VmRSS:\([0-9]*\)kB.*/\1/p')")" '<=' 0.6
echo "RSS, of collectd's: $(quotient "$rss_kib" "$(peer 's/^collectd:.*VmRSS:\([0-9]*\)kB.*/\1/p')")"
target "bytes to the gateway, of collectd's" \
    "$(quotient "$bytes" "$(peer 's/.* udp_payload_bytes_per_sample=\([0-9]*\).*/\1/p')" 3)" '<=' 0.05
finish
