#!/bin/bash
# install.sh install|uninstall [PACKAGE...]: the one list of what is installed, for make, the packages and the archive.
# It takes BIN (the built programs), PREFIX and DESTDIR from the environment.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

action=$1
shift
PREFIX=${PREFIX/#\~/$HOME}
export PREFIX=${PREFIX%/}
root=${DESTDIR:-}$PREFIX
case $PREFIX in
/usr | /usr/local) etc=${DESTDIR:-}/etc ;;
*) etc=$root/etc ;;
esac

# put MODE FILE COMMAND...: the file is what the command prints. It is replaced, so a running program keeps its own.
put() {
    local mode=$1 file=$2
    shift 2
    if [ "$action" = uninstall ]; then
        rm -f "$file"
        return
    fi
    mkdir -p "$(dirname "$file")"
    "$@" >"$file.new"
    chmod "$mode" "$file.new"
    mv -f "$file.new" "$file"
}

put_unless_edited() {
    if [ -e "$1" ] && ! cmp -s "$2" "$1"; then
        echo "Keeping $1, which differs from $2"
    else
        put 644 "$1" cat "$2"
    fi
}

put_program() {
    local name=$1 section=$2 summary=$3
    put 755 "$root/bin/$name" cat "$BIN/$name"
    put 644 "$root/share/man/man$section/$name.$section" scripts/manpage.sh "$BIN/$name" "$section" "$summary"
    put 644 "$root/share/bash-completion/completions/$name" cat deploy/completion.bash
}

with_prefix() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text//@BINDIR@/"$PREFIX/bin"}"
}

put_daemon() {
    put_program "$1" 8 "$2"
    put 644 "$root/lib/systemd/system/$1.service" with_prefix "systemd/$1.service"
    put 644 "$root/share/doc/ogive-$1/examples/$1.yaml" cat "deploy/$1.yaml"
}

put_listener() {
    put_daemon "$@"
    put 644 "$root/lib/sysusers.d/ogive-$1.conf" cat "systemd/$1.sysusers"
    put 644 "$root/lib/tmpfiles.d/ogive-$1.conf" cat "systemd/$1.tmpfiles"
    put_unless_edited "$etc/logrotate.d/ogive-$1" "systemd/$1.logrotate"
}

put_client() {
    local file
    put_program ogive 1 "find hosts that will have capacity free, hold it, and run work there"
    put_program ogive-sim 1 "run Ogive on traces and in virtual time"
    for file in README.md $(find docs -type f | sort); do
        put 644 "$root/share/doc/ogive/$file" cat "$file"
    done
    for file in client inventory service; do
        put 644 "$root/share/doc/ogive/examples/$file.yaml" cat "deploy/$file.yaml"
    done
    for file in deploy/{ansible,kubernetes,prometheus}/*; do
        put 644 "$root/share/ogive/${file#deploy/}" cat "$file"
    done
}

put_agent() {
    put_daemon cnagent "measure a host, grant its leases, and run its jobs"
    put 755 "$root/bin/ogive-job" cat "$BIN/ogive-job"
    put 755 "$root/bin/ogive-job-unit" cat "$BIN/ogive-job-unit"
    put 755 "$root/bin/ogive-job-check" cat "$BIN/ogive-job-check"
    put 755 "$root/bin/ogive-job-files" cat "$BIN/ogive-job-files"
    put 644 "$root/lib/systemd/system/ogive.slice" cat systemd/ogive.slice
}

[ $# -gt 0 ] || set -- ogive ogive-cnagent ogive-gnaggd ogive-snschedd
for package; do
    case $package in
    ogive) put_client ;;
    ogive-cnagent) put_agent ;;
    ogive-gnaggd) put_listener gnaggd "group a site's hosts, announce them, and shortlist them" ;;
    ogive-snschedd)
        put_listener snschedd "route requests and jobs between sites"
        put_program ogive-kube 8 "apply Ogive's quotes to Kubernetes pods"
        ;;
    esac
    [ "$action" = install ] || rm -rf "$root/share/doc/$package"
done
[ "$action" = install ] || rm -rf "$root/share/ogive"
