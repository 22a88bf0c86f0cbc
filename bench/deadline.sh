#!/bin/bash
# Placing tasks with deadlines: balance, misses and decision time, on seeds that training never saw.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
real=(Geant2009 Rnp SwitchL3)
traces=(google2011-machines google2011-jobs bitbrains-rnd-2013-08)
need_data data/topologies/{Geant2009,Rnp,SwitchL3}.csv "${traces[@]/#/data/traces/}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

figure() {
    jq "$1" <<<"$result"
}

# compare NAME ARGUMENT...: leaves the figures in $result.
compare() {
    result=$(ogive-sim deadline --json "${@:2}")
    figure '"'"$1"': \(.nodes) hosts, \(.sites) sites, \(.tasks) tasks, \(.seeds) seeds"' | jq -r .
    figure '.methods | to_entries[] | [.key, (.value | .deviation * 100, .phi, .unscheduled, .missed, .decision_ms)]' | jq -r @tsv |
        awk '{ printf "       %-13s deviation %5.2f%%  phi %.4f  unscheduled %4d  missed %4d  %.3f ms\n",
            $1, $2, $3, $4, $5, $6 }'
    target "$1: deadlines missed while quotes held" "$(figure '[.methods[].missed_within_quote] | add')" '<=' 0
    target "$1: times that links or memory were overbooked" "$(figure '[.methods[].overbooked] | add')" '<=' 0
}

for topology in sym16 caveman56 "${real[@]}"; do
    network=$OGIVE_DATA/data/topologies/$topology.csv
    [[ " ${real[*]} " == *" $topology "* ]] || network=$topology
    compare "$topology" --topology "$network" --seeds 20
    target "$topology: deviation, of the best other method's" \
        "$(figure '.methods | .ogive.deviation / ([del(.ogive)[].deviation] | min) * 1000 | ceil / 1000')" '<' 1
    target "$topology: unscheduled tasks, beside ring_greedy's" "$(figure .methods.ogive.unscheduled)" '<=' \
        "$(figure .methods.ring_greedy.unscheduled)"
    target "$topology: ppo's phi, of ring_greedy's" "$(quotient "$(figure .methods.ppo.phi)" "$(figure .methods.ring_greedy.phi)")" '<' 1
done
for trace in "${traces[@]}"; do
    compare "$trace" --trace "$OGIVE_DATA/data/traces/$trace" --seeds 10
done

compare caveman625 --topology caveman625 --tasks 5000 --seeds 5
for method in ogive ppo; do
    target "caveman625: ms a decision, $method (the paper's is 6.9)" \
        "$(figure ".methods.$method.decision_ms * 1000 | ceil / 1000")" '<=' 0.69
done

# learn NAME ARGUMENT...: trains on sym16, and prints phi on unseen tasks on the way and at the end.
learn() {
    ogive-sim train --out "$work/weights" --curve "$work/curve.csv" "${@:2}"
    result=$(ogive-sim deadline --json --weights "$work/weights" --seeds 20)
    echo "$1: phi after$(awk -F, '$1 ~ /^(0|20|40|100|200|400)$/ { printf " %d: %.3f,", $1, $3 }' "$work/curve.csv")" \
        "beside the greedy's $(tail -n 1 "$work/curve.csv" | cut -d, -f4);" \
        "on the seeds above $(quotient "$(figure .methods.ppo.phi)" 1 3)"
}

for seed in 1 2 3 4 5; do
    learn "training, seed $seed" --seed $seed
    target "training, seed $seed: phi, of ring_greedy's" \
        "$(quotient "$(figure .methods.ppo.phi)" "$(figure .methods.ring_greedy.phi)")" '<' 1
done
learn "every agent rewarded" --all-agents
learn "a discount of 0.9" --discount 0.9
learn "both of those" --all-agents --discount 0.9
learn "no later rewards" --discount 0
learn "one set of tasks" --all-agents --tasks-seed 100
echo "one set of tasks: phi on that set at the end $(tail -n 1 "$work/curve.csv" | cut -d, -f2)," \
    "beside the greedy's $(quotient "$(ogive-sim deadline --json --seed 100 | jq .methods.ring_greedy.phi)" 1 3)"
finish
