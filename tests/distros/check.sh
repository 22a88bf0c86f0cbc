#!/bin/bash
# check.sh FOLDER [CHECK...]: builds and tests this tree on other systems, all of them or those named.
# Roots stay in FOLDER with what was built in them, so a later run compiles only what has changed.
#
#   GOALS         what to make in a root, in place of its usual goals
#   PYTEST_FLAGS  as for make check-cli
set -euo pipefail

checks=(debian13 debian11 aarch64 archive cgroup1)
here=$(cd "$(dirname "$0")" && pwd)
tree=$(cd "$here/../.." && pwd)
PATH=$PATH:/usr/sbin:/sbin

bootstrap() {
    mmdebstrap --quiet --variant=apt --include=make,mount "$@"
}

root_debian13() {
    bootstrap trixie "$1"
}

# Its libraries are as old as RHEL 9's. OpenSSL and libcurl are older, so RHEL 9's versions of those go in /usr/local.
root_debian11() {
    local package
    bootstrap bullseye "$1" http://deb.debian.org/debian
    for package in openssl=3.0.7 libcurl=7.76.1; do
        micromamba create --quiet --yes --no-deps --always-copy --prefix "$1/opt/$package" --relocate-prefix /usr/local \
            --override-channels --channel conda-forge "$package"
        cp -R "$1/opt/$package/." "$1/usr/local"
    done
    # conda-forge numbers this library of Kerberos in its own way.
    ln -s "/lib/$(uname -m)-linux-gnu/libcom_err.so.2" "$1/usr/local/lib/libcom_err.so.3"
}

root_aarch64() {
    bootstrap --architectures="$(dpkg --print-architecture),arm64" bookworm "$1"
}

# in_root NAME GOALS [VARIABLE=VALUE...]
in_root() {
    local root=$folder/$1
    if [ ! -d "$root" ]; then
        echo "distros: making the root of $1"
        rm -rf "$root.new"
        "root_$1" "$root.new"
        mv "$root.new" "$root"
    fi
    cp /etc/hosts /etc/resolv.conf "$root/etc/"
    rsync --recursive --links --perms --checksum --delete --exclude=/build --exclude=/.git --exclude=__pycache__ \
        "$tree/" "$root/src"
    env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 ${http_proxy:+"http_proxy=$http_proxy"} \
        WERROR=1 CFLAGS='-O2 -g1' GOALS="${GOALS:-$2}" PYTEST_FLAGS="${PYTEST_FLAGS:-}" "${@:3}" \
        unshare --mount --pid --kill-child "$root/src/tests/distros/inside.sh" "$root"
}

check_debian13() {
    in_root debian13 "demo check-c check-cli"
}

# Its gcc warns of missing initializers that are not missing. A .deb file cannot depend on libraries in /usr/local.
check_debian11() {
    PYTEST_FLAGS="--deselect tests/cli/test_install.py::test_the_packages ${PYTEST_FLAGS:-}"
    in_root debian11 "demo check-c check-cli" LDFLAGS="-L/usr/local/lib -Wl,-rpath,/usr/local/lib" \
        CFLAGS="-O2 -g1 -Wno-missing-field-initializers"
}

# The runner's tests start Ogive's other programs, which the kernel cannot hand to qemu without a handler.
# The fuzz targets have a time limit that emulation can exceed.
check_aarch64() {
    in_root aarch64 check-c CROSS=arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar EMULATOR=qemu-aarch64 \
        SKIP="$(cd "$tree" && printf 'build/%s ' tests/unit/test_runner*.c tests/fuzz/test_*.c | sed 's/\.c / /g')"
}

build_archive() {
    MAKEFLAGS='' WERROR=1 make --no-print-directory -C "$tree" dist BUILD="$folder/archive"
    archive=$(echo "$folder"/archive/dist/ogive-*.tar.gz)
}

check_archive() {
    build_archive
    unshare --mount --net --pid --kill-child "$here/bare.sh" "$folder/archive" "$archive"
}

check_cgroup1() {
    local files=$folder/archive/guest
    build_archive
    rm -rf "$files"
    install -D -m 644 -t "$files" "$archive" "$here/cgroup1.sh" "$here/expect.sh" "$tree/docs/operator/install.md"
    VM_OLD=1 VM_CACHE=${VM_CACHE:-$folder/vm} "$tree/tests/vm/vm.sh" "$files" cgroup1.sh "$files/out"
}

[ $# -gt 0 ] || { echo "usage: check.sh FOLDER [CHECK...]" >&2 && exit 2; }
[ "$(id -u)" = 0 ] || exec sudo --preserve-env=GOALS,PYTEST_FLAGS,VM_CACHE,http_proxy env "PATH=$PATH" "$0" "$@"
mkdir -p "$1"
folder=$(realpath "$1")
shift
[ $# -gt 0 ] || set -- "${checks[@]}"
for name in "$@"; do
    [[ " ${checks[*]} " = *" $name "* ]] || { echo "distros: $name is not one of: ${checks[*]}" >&2 && exit 2; }
done

status=0 verdicts=()
for name in "$@"; do
    started=$SECONDS verdict=passed
    # In a condition, a function would go on after a command that fails.
    set +e
    (
        set -e
        "check_$name"
    )
    # shellcheck disable=SC2181
    [ $? = 0 ] || verdict=FAILED status=1
    verdicts+=("distros: $name $verdict after $((SECONDS - started)) s")
done
printf '%s\n' "${verdicts[@]}"
[ $status = 0 ]
