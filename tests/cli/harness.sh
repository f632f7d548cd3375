# shellcheck shell=bash
# What the command-line tests share. A script sources this with the program's path as its first
# argument, defines functions named test_*, and calls run_tests.
set -euo pipefail
export LC_ALL=C
# A sanitizer's usual status, 1, would pass for the program's own.
export ASAN_OPTIONS=exitcode=86:${ASAN_OPTIONS-} UBSAN_OPTIONS=exitcode=86:${UBSAN_OPTIONS-}

program=$(realpath "$1")
fixtures=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../fixtures")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAILED: $*" >&2
    tail -n 20 out err >&2 || true
    exit 1
}

# mbopt STATUS ARGUMENT...: runs the program into the files `out` and `err`, and checks its status.
mbopt() {
    local status=0
    "$program" "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "mbopt ${*:2} gave status $status, not $1"
}

# The same for training, which stays on the CPU even where there is a card.
train() {
    mbopt "$1" train --device cpu "${@:2}"
}

# require_card SKIP_STATUS
require_card() {
    local reason
    reason=$("$program" devices --json | jq -r '.cuda_error // empty')
    [[ -n $reason ]] || return 0
    echo "no usable card: $reason"
    [[ -v MBOPT_REQUIRE_CUDA ]] && exit 1
    exit "$1"
}

contains() {
    grep -qF -- "$2" "$1" || fail "$1 lacks '$2'"
}

# holds FILE TEXT: that is all it holds, apart from a final newline.
holds() {
    [[ $(<"$1") == "$2" ]] || fail "$1 holds '$(head -c 200 "$1")', not '$2'"
}

absent() {
    [[ ! -e $1 ]] || fail "$1 exists"
}

# satisfies FILTER: `out` is one JSON value, for which the jq filter is true.
satisfies() {
    jq -es "length == 1 and (.[0] | $1)" out >/dev/null || fail "the JSON fails: $1"
}

# refuses MESSAGE ARGUMENT...
refuses() {
    mbopt 2 "${@:2}"
    contains err "$1"
    holds out ''
}

# ends_with SIGNAL PID STATUS
ends_with() {
    local status=0
    kill "-$1" "$2"
    wait "$2" || status=$?
    ((status == $3)) || fail "SIG$1 gave status $status, not $3"
}

# These two read a model as any safetensors reader would, without the code under test.
header_bytes() {
    od -An -tu8 -N8 "$1" | tr -d ' '
}

header() {
    dd if="$1" iflag=skip_bytes,count_bytes skip=8 count="$(header_bytes "$1")" status=none
}

# tensor MODEL NAME: prints its float32 values as a flat JSON array.
tensor() {
    local start end
    read -r start end < <(header "$1" | jq -r ".$2.data_offsets | @tsv")
    od -An -v -tf4 -j $((8 + $(header_bytes "$1") + start)) -N $((end - start)) "$1" | jq -cs .
}

steps_in() {
    local start
    start=$(header "$1" | jq '.step.data_offsets[0]')
    od -An -td8 -j $((8 + $(header_bytes "$1") + start)) -N8 "$1" | tr -d ' '
}

# Each test runs in a folder of its own, with copies of the small data files.
run_tests() {
    local name failures=0
    for name in $(compgen -A function test_); do
        mkdir "$scratch/$name"
        cp "$fixtures"/conformance/*.svm "$scratch/$name"
        set +e # and not `||`, which would turn -e off inside the test too
        (
            set -e
            cd "$scratch/$name"
            "$name"
            [[ -z $(find . -name '.mbopt-*') ]] || fail "a temporary file was left behind"
        )
        local status=$?
        set -e
        ((status == 0)) && echo "passed  $name" && continue
        echo "FAILED  $name"
        failures=$((failures + 1))
    done
    ((failures == 0))
}
