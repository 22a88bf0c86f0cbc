#!/bin/bash
# Leases and matches at 1,000 and 10,000 hosts, beside Slurm's controller with as many nodes.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive ogive-sim jq hyperfine slurmctld
need_data peers/slurm.sh
need_root
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
describe_machine

# slurm NODES SED: the figure that SED finds in that part of the peer's output.
slurm() {
    sed -n "/^#.* fake$1 /,/^loaded/p" "$work/slurm.txt" | sed -n "$2"
}

# ours HOSTS FILTER
ours() {
    jq -r "$2" "$work/$1.json"
}

# A failed request fails the run, but leaves figures to judge.
load() {
    ogive-sim load --hosts "$1" --json "${@:3}" >"$work/$2.json" || [ -s "$work/$2.json" ]
}

show() {
    local row='%-8s %8s %8s %7s %6s %8s %8s %8s %14s %14s %14s\n'
    echo "ogive-sim load: $(ours "$1" '"\(.hosts) hosts, \(.in_flight) in flight"')"
    # shellcheck disable=SC2059,SC2016
    {
        printf "$row" phase seconds done/s refused errors p50_ms p99_ms max_ms 'scheduler' 'gateway' 'hosts'
        ours "$1" 'def to(n): if . then . * n | round / n else "-" end;
            .phases | to_entries[] | .value as $p
            | .key, ($p.seconds | to(10)), ($p.per_s | round), $p.refused, $p.errors,
              ($p.p50_ms, $p.p99_ms, $p.max_ms | to(100)),
              ($p.scheduler, $p.gateway, $p.hosts
               | (if $p.done > 0 then "\(.cpu_seconds / $p.done * 1e6 | round)us"
                  else "\(.cpu_seconds / $p.seconds * 100 | to(10))%" end)
                 + "/\(.rss_bytes / 1048576 | round)MiB")' | xargs printf "$row"
    }
}

run_slurm() {
    PEERS_OUT=$work bash "$OGIVE_DATA/peers/slurm.sh" "$@" >"$work/slurm.txt" 2>&1 ||
        die "peers/slurm.sh failed: $(tail -n 5 "$work/slurm.txt")"
    grep -E '^#|^sbatch --test-only|^array|^loaded' "$work/slurm.txt"
}

run_slurm fake1000 fake10000
load 1000 1000 --for 6s
load 1000 serial --for 2s --in-flight 1
load 10000 10000 --for 6s --regroup --run "hyperfine -N -w 3 -r 200 --style none \
    --export-json '$work/match.json' 'ogive match --cpu 4' 2>/dev/null"
echo "A process's column is its CPU for each request that is done, or its share of a core, and then its RSS."
for run in 1000 10000 serial; do show "$run"; done
match_ms=$(jq '.results[0].median * 1e4 | round / 10' "$work/match.json")
echo "ogive match as a command, 10,000 hosts: median $match_ms ms"
for hosts in 1000 10000; do
    ours $hosts '(.phases | .lease.done / (.lease.seconds + .release.seconds) | round | tostring)
        + " leases a second are both granted and released at \(.hosts) hosts"'
done
ours 10000 '"the gateway takes \(.gateway_bytes_per_lease) bytes for each lease that it remembers",
    "a host that joins costs it \(.phases.join.gateway.cpu_seconds / .hosts * 1e4 | round / 10) ms of CPU"'

allocations='s|^array.* = \([0-9.]*\)/s|\1|p'
few=$(ours 1000 .leases_per_s)
many=$(ours 10000 .leases_per_s)
target "leases a second at 1,000 hosts, times Slurm's" "$(quotient "$few" "$(slurm 1000 "$allocations")" 1)" '>=' 10
target "the same at 10,000 hosts" "$(quotient "$many" "$(slurm 10000 "$allocations")" 1)" '>=' 150
target "leases a second at 10,000 hosts, of those at 1,000" "$(quotient "$many" "$few")" '>=' 0.5
target "ogive match, of sbatch --test-only's time, 10,000 hosts" \
    "$(quotient "$match_ms" "$(slurm 10000 's/^sbatch --test-only.* p50=\([0-9.]*\) .*/\1/p')" 3)" '<=' 0.333
for hosts in 1000 10000; do
    target "$hosts hosts: gateway KiB a host" "$(quotient "$(ours $hosts .gateway_bytes_per_host)" 1024 1)" '<=' 64
    target "$hosts hosts: bytes of an announcement" "$(ours $hosts .announced_bytes)" '<=' 2048
    target "$hosts hosts: requests that failed" "$(ours $hosts .errors)" '<=' 0
done
target "10000 hosts: matches a second during a regroup" "$(ours 10000 ".phases.regroup.per_s | round")" '>=' 1000
growth() {
    target "ten times the hosts: times the $1" "$(quotient "$(ours 10000 "$2")" "$(ours 1000 "$2")" 1)" '<=' 13
}
growth "gateway's CPU to join them" .phases.join.gateway.cpu_seconds
growth "gateway's memory for them" '.gateway_bytes_per_host * .hosts'

# Both rates vary from run to run.
for run in $(seq 2 "${RUNS:-3}"); do
    run_slurm fake10000
    load 10000 again --for 6s --only lease
    show again
    target "run $run: leases a second at 10,000 hosts, times Slurm's" \
        "$(quotient "$(ours again .leases_per_s)" "$(slurm 10000 "$allocations")" 1)" '>=' 150
done
finish
