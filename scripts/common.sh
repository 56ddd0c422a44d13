# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '== %s\n' "$*" >&2; }

# Installs the Debian packages that are missing. Where it cannot, it lists them and goes on.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Install your system's equivalents of: $*"
        return
    fi
    local missing=() package as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "Ask root to run: apt-get install ${missing[*]}"
            return
        fi
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
    install_packages gcc libc6-dev meson ninja-build pkg-config libunwind-dev libzstd-dev \
        libxxhash-dev libdw-dev libglib2.0-dev libiberty-dev libyajl-dev zlib1g-dev libdeflate-dev \
        libcapstone-dev libncurses-dev
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

# build_in FOLDER [MESON OPTION]...
build_in() {
    local folder=$1
    shift
    say "Building in $folder"
    if [[ ! -f $folder/build.ninja ]]; then
        quietly meson setup "$folder" "$@"
    elif (($#)); then
        quietly meson configure "$folder" "$@"
    fi
    quietly ninja -C "$folder"
}

build_fuzzers() {
    install_packages clang
    [[ -n $(find "$(clang -print-resource-dir)/" -name 'libclang_rt.fuzzer*') ]] ||
        install_packages libclang-rt-dev
    CC=clang build_in build/fuzz -Dfuzz=true -Dwerror=true -Db_sanitize=address,undefined \
        -Db_lundef=false
}

CONDA_FOLDER=${XDG_CACHE_HOME:-$HOME/.cache}/alloctrace

# conda_install PACKAGE VERSION FILE [OTHER_PACKAGE...]
# Prints the path of that file of the package, if it is there or micromamba or conda can install it.
conda_install() {
    local prefix=$CONDA_FOLDER/$1-$2 conda
    conda=$(command -v micromamba || command -v conda || true)
    if [[ -n $conda && ! -e $prefix/$3 ]]; then
        say "Installing $1 $2 into $prefix"
        "$conda" create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "$1=$2" "${@:4}" >/dev/null || say "That failed."
    fi
    [[ ! -e $prefix/$3 ]] || echo "$prefix/$3"
}

# Sets ITT_PREFIX to a folder with Intel's ittnotify.h and its static library, or to none.
install_itt() {
    ITT_PREFIX=$(conda_install ittapi-static 3 lib/libittnotify.a)
    export ITT_PREFIX=${ITT_PREFIX%/lib/*}
}

# Sets OLD_GLIBC_PREFIX to a folder with glibc 2.28, compilers for it and libunwind, or to none.
install_old_glibc() {
    OLD_GLIBC_PREFIX=$(conda_install sysroot_linux-64 2.28 bin/x86_64-conda-linux-gnu-g++ \
        gxx_impl_linux-64=12 libunwind)
    export OLD_GLIBC_PREFIX=${OLD_GLIBC_PREFIX%/bin/*}
}

# from_conda_forge PROGRAM VERSION...
# Prints the executables, separated by colons, of those that micromamba or conda could install.
from_conda_forge() {
    local version
    for version in "${@:2}"; do
        conda_install "$1" "$version" "bin/$1"
    done | paste -s -d :
}

# install_julias VERSION...
# Sets JULIAS to conda-forge's builds, or else to the Julia on the PATH, or else to none.
install_julias() {
    JULIAS=$(from_conda_forge julia "$@")
    [[ -n $JULIAS ]] || JULIAS=$(command -v julia || true)
    [[ -n $JULIAS ]] || say "NO JULIA, so all that needs it is skipped. Put julia on the PATH" \
        "(see julialang.org/install), or install micromamba and run this again."
    export JULIAS
}

# Installs into .venv, which it makes if need be. The arguments go to pip.
pip_install() {
    install_packages python3 python3-venv
    say "Installing Python tools into .venv"
    local python=/usr/bin/python3
    [[ -x $python ]] || python=python3
    "$python" -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# Makes .venv hold tests/requirements.txt.
install_python_tools() {
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    pip_install -r tests/requirements.txt
    cp tests/requirements.txt .venv/
}
