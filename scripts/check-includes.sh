#!/bin/bash
# Fails on an include that goes against the layers of docs/contributing.md.
set -euo pipefail
cd "$(dirname "$0")/.."
status=0

# forbid PATTERN FOLDER...: nothing in these folders may include a path that starts with the pattern.
forbid() {
    local pattern=$1
    shift
    if grep -rnE --include='*.[ch]' "^#include \"($pattern)" "$@"; then
        echo "$* may not include $pattern" >&2
        status=1
    fi
}

daemons='cnagent/|gnaggd/|snschedd/'
forbid "$daemons|client/|sim/|tests/" common
forbid 'common/(tree|method|os|daemon|api)/' common/base common/model common/wire
forbid 'common/(method|os|daemon|api)/' common/tree
forbid 'common/(os|daemon|api)/' common/method
forbid 'common/(method|daemon|api)/' common/os
forbid 'common/api/' common/daemon

forbid 'gnaggd/|snschedd/|client/|sim/|tests/' cnagent
forbid 'cnagent/|snschedd/|client/|sim/|tests/' gnaggd
forbid 'cnagent/|gnaggd/|client/|sim/|tests/' snschedd
forbid "$daemons|sim/|tests/" client
forbid 'client/(commands|kube|slurm)/|tests/' sim

# Only client/lib is shared between programs. client/slurm is a part of `ogive`.
forbid 'client/(commands|kube|slurm)/' client/lib
forbid 'client/(commands|slurm)/' client/kube
forbid 'client/kube/' client/commands client/slurm

# A core has no socket, file or clock.
forbid 'common/(os|daemon/(shell|http))/' cnagent/core gnaggd/core snschedd/core common/daemon/node common/daemon/summary \
    common/daemon/cache
exit $status
