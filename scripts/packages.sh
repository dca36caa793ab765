# shellcheck shell=bash
# The packages that scripts/run and scripts/test need, and how to install them. Sourced, not run.
# The dnf names are untested: nobody has tried them on RHEL or a rebuild of it.

# Each row: what needs it, the Debian or Ubuntu package, the RHEL package. A dash means none.
# A package written as COMMAND:NAME is not needed when that command is already there.
# libsystemd is for building release 1.0, whose upgrade is tested.
# Only `system` and `bench` rows may hold a service, and it is installed neither started nor enabled.
PACKAGES='
build    cc:gcc                     cc:gcc
build    libc6-dev                  glibc-devel
build    make:make                  make:make
build    cmake:cmake                cmake:cmake
build    pkg-config:pkg-config      pkg-config:pkgconf-pkg-config
build    ca-certificates            ca-certificates
build    libev-dev                  libev-devel
build    libcurl4-openssl-dev       libcurl-devel
build    libinih-dev                inih-devel
build    libsqlite3-dev             sqlite-devel
build    libjansson-dev             jansson-devel
build    libssl-dev                 openssl-devel
build    libxxhash-dev              xxhash-devel
build    libpcre2-dev               pcre2-devel
build    uthash-dev                 uthash-devel
test     check                      check-devel
test     libmicrohttpd-dev          libmicrohttpd-devel
test     clang-format:clang-format  clang-format:clang-tools-extra
test     clang-tidy:clang-tidy      clang-tidy:clang-tools-extra
test     shellcheck:shellcheck      shellcheck:ShellCheck
test     bindfs:bindfs              bindfs:bindfs
test     fusermount3:fuse3          fusermount3:fuse3
test     lowdown:lowdown            lowdown:lowdown
test     groff:groff-base           groff:groff-base
test     ld.lld:lld                 ld.lld:lld
test     -                          libasan-static
test     -                          libubsan-static
threads  -                          libtsan
fuzz     clang:clang                clang:clang
fuzz     libclang-rt-dev            compiler-rt
coverage gcovr:gcovr                gcovr:gcovr
system   curl:curl                  curl:curl
system   git:git                    git:git
system   file:file                  file:file
system   pgrep:procps               pgrep:procps-ng
system   systemctl:systemd          systemctl:systemd
system   dpkg-shlibdeps:dpkg-dev    -
system   libsystemd-dev             systemd-devel
system   lintian:lintian            -
system   rpmbuild:rpm               rpmbuild:rpm-build
system   slurmctld                  slurm-slurmctld
system   slurmd                     slurm-slurmd
system   slurm-client               slurm
system   slurmdbd                   slurm-slurmdbd
system   slurm-wlm-mysql-plugin     -
system   mariadb-server             mariadb-server
system   python3                    python3
system   python3-tqdm               python3-tqdm
system   mmdebstrap:mmdebstrap      -
system   munge                      munge
system   postfix                    -
system   sasl2-bin                  -
system   libsasl2-modules           -
system   libsasl2-modules-gssapi-mit -
system   ip:iproute2                ip:iproute
system   jq:jq                      jq:jq
system   openssl:openssl            openssl:openssl
system   prometheus-alertmanager    -
system   promtool:prometheus        -
system   prometheus:prometheus      -
system   prometheus-node-exporter   -
week     Rscript:r-base-core        Rscript:R-core
week     mpirun:openmpi-bin         -
week     python3-mpi4py             -
week     snakemake:snakemake        -
nfs      qemu-system-x86            -
nfs      busybox-static             -
nfs      cpio:cpio                  -
nfs      libtirpc3                  -
nfs      libwrap0                   -
nfs      libevent-core-2.1-7        -
nfs      netbase                    -
bench    syslog-ng-core             -
bench    syslog-ng-mod-http         -
bench    strace:strace              strace:strace
'

say() {
    printf '==> %s\n' "$*" >&2
}

has_command() {
    command -v "$1" >/dev/null
}

# is_installed MANAGER PACKAGE
is_installed() {
    case $1:$2 in
    apt:libcurl4-openssl-dev)
        # Any flavour of libcurl will do, and installing this one would remove another.
        is_installed apt libcurl4-gnutls-dev || is_installed apt libcurl4-nss-dev ||
            dpkg_has "$2"
        ;;
    apt:*) dpkg_has "$2" ;;
    dnf:*) rpm --query --quiet --whatprovides "$2" ;;
    esac
}

dpkg_has() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# missing_packages MANAGER PURPOSE... prints one name a line.
missing_packages() {
    local manager=$1 purpose apt_name dnf_name name
    shift
    while read -r purpose apt_name dnf_name; do
        [[ -n $purpose && " $* " == *" $purpose "* ]] || continue
        if [[ $manager == apt ]]; then name=$apt_name; else name=$dnf_name; fi
        case $name in
        -) ;;
        *:*) has_command "${name%%:*}" || echo "${name#*:}" ;;
        *) is_installed "$manager" "$name" || echo "$name" ;;
        esac
    done <<<"$PACKAGES" | sort -u
}

# sudo may ask for a password only when somebody is there to type it.
may_sudo() {
    has_command sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }
}

# install_packages PURPOSE... installs what is missing. Without the right to, it prints the command
# and fails. Call it from the top of the checkout.
install_packages() {
    local manager missing command as_root=(env)

    if has_command apt-get; then
        manager=apt
    elif has_command dnf; then
        manager=dnf
    else
        say "Neither apt nor dnf is here. If the build fails, see scripts/packages.sh for its needs."
        return 0
    fi

    mapfile -t missing < <(missing_packages "$manager" "$@")
    ((${#missing[@]} > 0)) || return 0
    say "These packages are missing and will be installed: ${missing[*]}"
    if [[ $manager == apt ]]; then
        command="apt-get install -y --no-remove --no-install-recommends ${missing[*]}"
        if [[ " $* " == *" system "* || " $* " == *" bench "* ]]; then
            command="bash $(printf %q "$PWD/scripts/without-services") $command"
        fi
        if [[ " ${missing[*]} " == *" postfix "* ]]; then
            command="echo 'postfix postfix/main_mailer_type select No configuration' | debconf-set-selections; $command"
        fi
        # One broken source makes the update fail, yet need not stop the installation.
        command="apt-get update; $command"
    else
        say "Installing by dnf is untested. Some packages need the EPEL and CRB repositories."
        command="dnf install -y ${missing[*]}"
    fi

    if ((EUID != 0)); then
        if ! may_sudo; then
            say "That needs root. Have an administrator run this, then try again:"
            printf '\n    %s\n\n' "$command" >&2
            return 1
        fi
        as_root=(sudo env)
    fi
    "${as_root[@]}" DEBIAN_FRONTEND=noninteractive bash -c "$command" </dev/null >&2
}
