#!/bin/bash
# dist.sh FOLDER VERSION: builds the archive that runs from any folder on glibc 2.28 and later. It needs no root.
# The compiler, glibc's headers and the libraries come from conda-forge, and stay in FOLDER for the next time.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

glibc=2.28
machine=$(uname -m)
platform=linux-${machine/x86_64/64}
out=$(realpath -m "$1") version=$2
name=ogive-$version-linux-$machine
root=$out/$name conda=$out/conda host=$out/host
bundle=$root/lib/ogive notices=$root/share/doc/ogive/libraries
packages=("gcc_impl_$platform=14" "sysroot_$platform=$glibc" patchelf libuv protobuf-c yaml "libhwloc=*=default*" openssl
    libsqlite jansson yajl libunistring zlib zstd "libarchive=*=lgpl*" expat libsystemd0 metis=5.1.0 nlopt libcurl gnutls
    libmicrohttpd)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

fail() {
    echo "dist: $*" >&2
    exit 1
}

tool() {
    "$conda/bin/$machine-conda-linux-gnu-$1" "${@:2}"
}

# The libraries look for their configs under the prefix, so it must be one that only root can make on any machine.
fetch() {
    [ "$(cat "$conda/asked" 2>/dev/null)" != "${packages[*]}" ] || return 0
    command -v micromamba >/dev/null || fail "it needs micromamba, to fetch from conda-forge"
    rm -rf "$conda" "$out/build"
    CONDA_OVERRIDE_GLIBC=$glibc micromamba create --quiet --yes --always-copy \
        --prefix "$conda" --relocate-prefix /usr/local/lib/ogive --override-channels --channel conda-forge "${packages[@]}"
    # It would hide glibc's.
    rm -f "$conda/include/iconv.h"
    echo "${packages[*]}" >"$conda/asked"
}

# conda-forge has neither libcsv nor systemd's headers.
borrow() {
    mkdir -p "$host/include" "$host/lib"
    cp -rp /usr/include/{csv.h,systemd} "$host/include"
    cp -pL "$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libcsv.so.3" { print $NF }')" "$host/lib"
    ln -sf libcsv.so.3 "$host/lib/libcsv.so"
    ln -sf "$conda/lib/libsystemd.so.0" "$host/lib/libsystemd.so"
}

build() {
    make --no-print-directory --keep-going all BUILD="$out/build" CC="$conda/bin/$machine-conda-linux-gnu-gcc" CFLAGS=-O2 \
        CPPFLAGS="-isystem $conda/include -isystem $host/include" \
        LDFLAGS="-L$conda/lib -L$host/lib -Wl,-rpath,$conda/lib:$host/lib"
}

add_notice() {
    local meta package
    meta=$(grep -lF "\"lib/$1\"" "$conda"/conda-meta/*.json)
    package=$(jq -r .name "$meta")
    mkdir -p "$notices/$package"
    jq -r '"\(.name) \(.version), build \(.build) of conda-forge: \(.license)"' "$meta" >"$notices/$package/ORIGIN"
    find "$(jq -r .extracted_package_dir "$meta")/info" -type f \( -path '*/licenses/*' -o -iname 'licen[cs]e*' \) \
        -not -path '*/recipe/*' -exec install -m 644 -t "$notices/$package" {} \;
    jq -r --arg conda "$conda" '.files[] | select(startswith("share/licenses/")) | "\($conda)/\(.)"' "$meta" |
        xargs -r -d '\n' -n 1 install -m 644 -t "$notices/$package"
}

# libsystemd is called only where systemd runs, and must be that machine's own. glibc is not among conda's libraries.
add_library() {
    [ "$1" != libsystemd.so.0 ] && [ ! -e "$bundle/$1" ] && [ -e "$conda/lib/$1" ] || return 0
    install -m 644 "$conda/lib/$1" "$bundle/$1"
    add_notice "$1"
    add_needs_of "$bundle/$1"
}

add_needs_of() {
    local library
    for library in $("$conda/bin/patchelf" --print-needed "$1"); do
        add_library "$library"
    done
}

# The path is in the programs and not in the environment, so jobs do not inherit it.
# As an RPATH it comes before LD_LIBRARY_PATH, which on clusters often names other builds of these libraries.
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
assemble() {
    local program
    rm -rf "$root"
    BIN=$out/build/bin PREFIX=/usr/local DESTDIR=$root scripts/install.sh install
    mv "$root"/usr/local/* "$root"
    rmdir "$root"/usr/{local,}
    install -D -m 644 -t "$bundle" "$host/lib/libcsv.so.3"
    mkdir -p "$notices/libcsv"
    find /usr/share -maxdepth 3 -type f \( -path '*/libcsv*/copyright' -o -path '*/libcsv*/COPYING*' \
        -o -path '*/common-licenses/LGPL-2.1' \) -exec install -m 644 -t "$notices/libcsv" {} \;
    sed -n 's/^PRETTY_NAME="\(.*\)"/libcsv 3, of \1: LGPL-2.1-or-later/p' /etc/os-release >"$notices/libcsv/ORIGIN"
    add_library libmicrohttpd.so.12
    for program in "$root"/bin/*; do
        add_needs_of "$program"
        tool strip "$program"
        "$conda/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib/ogive' "$program"
    done
    tool strip --strip-debug "$bundle"/*
}

check_glibc() {
    local newest
    newest=$(tool objdump -T "$root"/bin/* "$bundle"/* | grep -o 'GLIBC_[0-9.]\+' | sort -V | tail -n 1)
    printf '%s\n' "$newest" "GLIBC_$glibc" | sort -VC || fail "something in $root needs $newest"
}

fetch
borrow
build
assemble
check_glibc
tar -C "$out" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$root.tar.gz" "$name"
rm -rf "$root"
echo "$root.tar.gz"
