# What the scripts here share. Sourcing it moves to the project's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build=${MBOPT_BUILD:-build}

say() {
    printf '\n== %s\n' "$*" >&2
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Make sure that you have the like of: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -Wf '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what every build needs, and any further packages named.
install_build_packages() {
    install_packages g++ make cmake pkg-config libarchive-dev libfast-float-dev libjansson-dev \
        librandom123-dev zlib1g-dev "$@"
}

# build_in FOLDER TARGET [CMAKE_FLAG...]
build_in() {
    say "Building in $1"
    cmake -S . -B "$1" "${@:3}"
    cmake --build "$1" --target "$2" --parallel "$(nproc)" | { grep -v '^\[ *[0-9]*%\]' || true; }
}

# Runs CTest with any further flags. Its own total counts a skipped test as passed, so this ends
# with one that does not, and leaves the number skipped in $skipped.
run_tests() {
    local log=$build/tests.log status=0 passed ran
    ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@" |
        sed -u '/^[0-9]*% tests passed/,$d' | tee "$log" || status=$?
    ran=$(grep -cE '^ *[0-9]+/[0-9]+ Test +#' "$log" || true)
    passed=$(grep -cE ' Passed +[0-9.]+ sec$' "$log" || true)
    skipped=$(grep -cF '***Skipped' "$log" || true)
    echo "$passed passed, $((ran - passed - skipped)) failed, $skipped skipped"
    return $status
}

# python_with FOLDER PIP_ARGUMENT...: makes a virtual environment that has those packages.
python_with() {
    install_packages python3-venv
    [[ -x $1/bin/pip ]] || python3 -m venv "$1"
    say "Installing Python packages in $1: ${*:2}"
    "$1/bin/pip" install --quiet "${@:2}"
}
