# objcopy hides the library's internal symbols, which it cannot do in the objects of link-time optimization.
%global _lto_cflags %{nil}
%global dygraphs_version 2.2.1

%bcond_without check

Name:           pmusys
Version:        0.2.0
Release:        1%{?dist}
Summary:        Profiler of what each system call costs in cycles and cache misses

# The programs are GPL, the code in lib/ is LGPL, and the web page's chart library is MIT.
License:        GPL-2.0-or-later AND LGPL-2.1-or-later AND MIT
# git archive --prefix=pmusys-VERSION/ -o pmusys-VERSION.tar.gz HEAD
Source0:        %{name}-%{version}.tar.gz
Source1:        https://dygraphs.com/%{dygraphs_version}/dist/dygraph.min.js
# From systemd/ in Source0
Source2:        %{name}.sysusers

ExclusiveArch:  x86_64 aarch64

# ./quickstart installs the packages of this block.
BuildRequires:  binutils-devel
BuildRequires:  bpftool
BuildRequires:  capstone-devel
BuildRequires:  clang
BuildRequires:  elfutils-devel
BuildRequires:  elfutils-libelf-devel
BuildRequires:  gcc
BuildRequires:  json-c-devel
BuildRequires:  libbpf-devel >= 1.1
BuildRequires:  libmicrohttpd-devel >= 0.9.75
BuildRequires:  libpfm-devel
BuildRequires:  libzstd-devel
BuildRequires:  meson >= 0.63
BuildRequires:  ncurses-devel
BuildRequires:  scdoc
BuildRequires:  sqlite-devel
BuildRequires:  systemd-devel
BuildRequires:  uthash-devel
BuildRequires:  zlib-devel

BuildRequires:  systemd-rpm-macros
%if %{with check}
BuildRequires:  libcmocka-devel
BuildRequires:  systemtap-sdt-devel
%endif

%{?sysusers_requires_compat}
Provides:       bundled(js-dygraphs) = %{dygraphs_version}

%description
pmusys reads the CPU's performance counters on entry to and exit from system
calls, takes its own cost out, and adds the results up by call, process, cgroup
or outcome. It is cheap enough to leave running.

This package has the daemon, which serves JSON, Prometheus metrics and a web
page, and the command-line client.

%package        libs
Summary:        Performance counters around a program's own code
License:        LGPL-2.1-or-later

%description    libs
libpmusys counts cycles, instructions, cache misses and other perf events in
named regions of a program, and takes its own cost out. It needs no root, no
daemon and no BPF.

%package        devel
Summary:        Development files for libpmusys
License:        LGPL-2.1-or-later
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description    devel
The header, the pkg-config file and the manual page of libpmusys.

%prep
%autosetup
cp -p %{SOURCE1} .

%build
%meson \
    -Ddygraphs="$PWD/dygraph.min.js" \
    -Dsystemd_unit_dir=%{_unitdir} \
    -Dtests=%{?with_check:true}%{!?with_check:false}
%meson_build

%install
%meson_install
rm %{buildroot}%{_libdir}/libpmusys.a
install -d %{buildroot}%{_sharedstatedir}/%{name}
install -p -m 0644 README.md CHANGELOG.md %{buildroot}%{_docdir}/%{name}
install -d %{buildroot}%{_docdir}/%{name}/docs
cp -pr docs/*.md docs/*.yaml docs/*.svg docs/*.png docs/example %{buildroot}%{_docdir}/%{name}/docs

%check
%if %{with check}
%meson_test
%endif

%pre
%sysusers_create_compat %{SOURCE2}

%post
%systemd_post pmusysd.service pmusysd.socket

%preun
%systemd_preun pmusysd.service pmusysd.socket

%postun
%systemd_postun_with_restart pmusysd.service

%files
%license LICENSE
%{_docdir}/%{name}/
%{_bindir}/pmusys
%{_sbindir}/pmusysd
%dir %{_sysconfdir}/%{name}
%dir %{_sysconfdir}/%{name}/pmusysd.conf.d
%config(noreplace) %{_sysconfdir}/%{name}/pmusysd.conf
%ghost %dir %attr(0700,pmusysd,pmusysd) %{_sharedstatedir}/%{name}
%{_unitdir}/pmusysd.service
%{_unitdir}/pmusysd.socket
%{_sysusersdir}/%{name}.conf
%{_mandir}/man1/pmusys.1*
%{_mandir}/man5/pmusysd.conf.5*
%{_mandir}/man8/pmusysd.8*
%{_datadir}/bash-completion/
%{_datadir}/zsh/

%files libs
%license lib/LICENSE
%{_libdir}/libpmusys.so.0{,.*}

%files devel
%{_includedir}/pmusys.h
%{_libdir}/libpmusys.so
%{_libdir}/pkgconfig/pmusys.pc
%{_mandir}/man3/libpmusys.3*

%changelog
* Thu Dec 31 2026 pmusys project <pmusys@example.org> - 0.2.0-1
- First RPM
