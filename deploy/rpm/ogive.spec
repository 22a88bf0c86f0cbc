# `make rpm` packs the programs that make has built. With plain rpmbuild, it builds them from a source archive.
%{!?ogive_version:%global ogive_version 0.1.0}
%{!?ogive_release:%global ogive_release 1}
%{!?ogive_lists:%global ogive_lists %{_builddir}/ogive-lists}

Name:           ogive
Version:        %{ogive_version}
Release:        %{ogive_release}%{?dist}
Summary:        Client that finds, holds and uses spare capacity in Linux clusters
License:        Unspecified
Source0:        ogive-%{version}.tar.gz
Recommends:     ogive-cnagent ogive-gnaggd ogive-snschedd
Suggests:       ansible-core bash-completion

# scripts/deps.sh reads these lines.
BuildRequires:  gcc make diffutils findutils libuv-devel protobuf-c-devel protobuf-c-compiler libyaml-devel hwloc-devel
BuildRequires:  openssl-devel sqlite-devel jansson-devel yajl-devel libunistring-devel libcsv-devel zlib-devel
BuildRequires:  libzstd-devel libarchive-devel expat-devel systemd-devel metis-devel NLopt-devel
BuildRequires:  libmicrohttpd-devel libcurl-devel gnutls-devel

%description
Ogive finds the hosts that will really have capacity free, holds it, and runs
work there. This package has the client, the simulator, the manual and the
Ansible playbook. A cluster on one machine needs the three daemons too.

%package cnagent
Summary:        Ogive's agent, for each host
Recommends:     libmicrohttpd ogive

%description cnagent
It measures what its host has free, keeps the history, grants leases and runs
jobs. It does not start until /etc/ogive/cnagent.yaml exists.

%package gnaggd
Summary:        Ogive's gateway, for each site
Requires:       libmicrohttpd systemd
Requires(post): systemd
Recommends:     logrotate ogive

%description gnaggd
It groups a site's hosts, announces the groups and shortlists hosts. It does
not start until /etc/ogive/gnaggd.yaml exists.

%package snschedd
Summary:        Ogive's scheduler, for each site
Requires:       libmicrohttpd systemd
Requires(post): systemd
Recommends:     logrotate ogive

%description snschedd
It peers with other sites, and routes requests and jobs. It does not start
until /etc/ogive/snschedd.yaml exists.

%prep
%setup -q

%build
%if %{undefined ogive_bin}
%set_build_flags
%make_build
%endif

%install
lists=%{ogive_lists}
rm -rf "$lists"
for package in ogive ogive-cnagent ogive-gnaggd ogive-snschedd; do
    BIN="%{?ogive_bin}%{!?ogive_bin:build/bin}" PREFIX=/usr DESTDIR="$lists/$package" scripts/install.sh install $package
    # rpmbuild compresses the man pages.
    find "$lists/$package" -mindepth 1 \
        -type d \( -path '*/usr/share/ogive*' -o -path '*/usr/share/doc/*' \) -printf '%%%%dir /%%P\n' -o -type d \
        -o -path "$lists/$package/etc/*" -printf '%%%%config(noreplace) /%%P\n' \
        -o -path '*/usr/share/man/*' -printf '/%%P*\n' -o -printf '/%%P\n' >"$lists/$package.files"
    cp -R "$lists/$package/." "%{buildroot}"
done

# An admin's choice to disable it outlasts upgrades.
# The old daemon has served until now. Leases are on disk, and jobs are in units of their own.
%define after_install() \
if [ -e /usr/lib/sysusers.d/ogive-%1.conf ]; then \
    systemd-sysusers ogive-%1.conf && systemd-tmpfiles --create ogive-%1.conf \
fi \
[ $1 != 1 ] || systemctl --quiet --no-reload enable %1.service || : \
if [ -d /run/systemd/system ]; then \
    systemctl daemon-reload || : \
    if [ -e /etc/ogive/%1.yaml ] && systemctl --quiet is-enabled %1.service; then \
        systemctl restart %1.service || : \
    else \
        systemctl try-restart %1.service || : \
    fi \
fi

# The package made no key, config or state, so it removes none.
%define before_removal() \
if [ $1 = 0 ]; then \
    systemctl --quiet --no-reload disable %1.service || : \
    [ ! -d /run/systemd/system ] || systemctl stop %1.service || : \
fi

%post cnagent
%after_install cnagent

%post gnaggd
%after_install gnaggd

%post snschedd
%after_install snschedd

%preun cnagent
%before_removal cnagent

%preun gnaggd
%before_removal gnaggd

%preun snschedd
%before_removal snschedd

%files -f %{ogive_lists}/ogive.files

%files cnagent -f %{ogive_lists}/ogive-cnagent.files

%files gnaggd -f %{ogive_lists}/ogive-gnaggd.files

%files snschedd -f %{ogive_lists}/ogive-snschedd.files
