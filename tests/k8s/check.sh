#!/bin/bash
# check.sh FOLDER [PYTEST_FLAG...]: the extender with a real control plane, in a network namespace that has only loopback.
# The programs come from $K8S_BIN, or else from conda-forge into FOLDER.
set -euo pipefail
cd "$(dirname "$0")/../.."

export K8S_BIN=${K8S_BIN:-$PWD/$1/bin}
if [ ! -x "$K8S_BIN/kube-apiserver" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "check-k8s: install micromamba, or set K8S_BIN to a folder with Kubernetes' programs and etcd" >&2
        exit 1
    fi
    micromamba create -y -q -p "$(dirname "$K8S_BIN")" -c conda-forge kubernetes-server kubernetes-client etcd
fi
apart=(unshare --net)
[ "$(id -u)" = 0 ] || apart+=(--map-root-user)
PYTHONPATH=tests/cli exec "${apart[@]}" pytest-3 -q -s -p no:cacheprovider tests/k8s "${@:2}"
