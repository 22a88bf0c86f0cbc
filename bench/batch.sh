#!/bin/bash
# The batch planners on the paper's ranges, and how planning time grows.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq

runs=$(for seed in 1 2 3 4 5; do ogive-sim batch --seed "$seed" --json; done | jq -sc 'map(del(.methods[].plan))')
echo "3,000 tasks on 1,000 hosts, means of 5 seeds; no plan ends before $(jq 'map(.lower_bound) | add / length * 10 | round / 10' <<<"$runs")"
for method in longest_first minmin minmin_sorted morc ogive; do
    jq -r --arg m "$method" 'map(.methods[$m]) | [(map(.makespan), map(.speedup), map(.utilisation), map(.seconds * 1000)) | add / length] | @tsv' <<<"$runs" |
        awk -v m="$method" '{ printf "%-14s makespan %.1f  speedup %.0f  utilisation %.3f  planning %.1f ms\n", m, $1, $2, $3, $4 }'
done

worst() {
    jq "map(.methods | $1) | max * 1000 | round / 1000" <<<"$runs"
}
target "makespan over longest_first's, worst seed" "$(worst '.ogive.makespan / .longest_first.makespan')" '<=' 0.999
target "makespan over minmin's, worst seed" "$(worst '.ogive.makespan / .minmin.makespan')" '<=' 0.999
target "makespan over morc's, worst seed" "$(worst '.ogive.makespan / .morc.makespan')" '<=' 0.999
target "planning time over minmin's, worst seed" "$(worst '.ogive.seconds / .minmin.seconds')" '<=' 0.1

seconds() {
    for seed in 1 2 3 4 5; do
        ogive-sim batch --seed "$seed" --draw-tasks "$1" --draw-hosts "$2" --only ogive --json | jq .methods.ogive.seconds
    done | jq -s 'add / length * 1000 | round / 1000'
}
small=$(seconds 10000 1000)
large=$(seconds 100000 10000)
echo "10,000 tasks on 1,000 hosts plan in $small s; 100,000 on 10,000 in $large s"
target "time for ten times the tasks and hosts" "$(jq -n "$large / $small * 10 | round / 10")" '<=' 15
finish
