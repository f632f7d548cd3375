#!/usr/bin/env bash
# Usage: conformance.sh PROGRAM SKIP_STATUS DEVICE ENGINE STORAGE
# Trains each case through the program, and compares the saved model with PyTorch's or Optax's.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"
skip_status=$2 device=$3 engine=$4
where=(--device "$device" --storage "$5")

if [[ $device == cuda ]]; then
    where+=(--engine "$engine")
    require_card "$skip_status"
fi

# shellcheck disable=SC2016 # jq's variables
comparison='
    def near($actual; $expected):
        ($actual | length) == ($expected | length) and
        ([$actual, $expected] | transpose | all((.[0] - .[1] | fabs) <= 2e-5 + 2e-4 * (.[1] | fabs)));
    near($weights; $case.weights | flatten) and near($intercept; $case.intercept) and
    near([.objective]; [$case.objective]) and .device == $device and .engine == $engine'

test_every_case_matches() {
    local case data flags weights intercept matches=0
    while read -r case; do
        read -r data flags < <(jq -r '.data + " " + .flags' <<<"$case")
        # shellcheck disable=SC2086 # a list of words
        mbopt 0 train "$data" $flags "${where[@]}" -o model --json
        weights=$(tensor model weights)
        intercept=$(tensor model intercept)
        if jq -e --argjson case "$case" --argjson weights "$weights" --arg device "$device" \
            --argjson intercept "$intercept" --arg engine "$engine" "$comparison" out >/dev/null; then
            matches=$((matches + 1))
        else
            printf 'wanted %s\ngot    %s %s %s\n' "$case" "$weights" "$intercept" "$(<out)"
        fi
    done <"$fixtures/conformance/cases.jsonl"
    ((matches == 35)) || fail "$matches of 35 cases match"
}

run_tests
