# What the checks here share.
# shellcheck shell=bash source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fashion=/usr/share/datasets/fashion-mnist
# shellcheck disable=SC2034 # for the scripts that source this
fashion_train=("$fashion/train-images-idx3-ubyte.gz" --labels "$fashion/train-labels-idx1-ubyte.gz")
# shellcheck disable=SC2034
fashion_test=("$fashion/t10k-images-idx3-ubyte.gz" --labels "$fashion/t10k-labels-idx1-ubyte.gz")

# Runs a command with a simulated card, which executes the real kernels on the CPU.
simulator=$(realpath --canonicalize-missing ../shared/gpusim/run)
simulated() {
    "$simulator" "$@"
}

# expect DESCRIPTION JQ_FILTER FILE...: the filter is given the files' values as an array, and
# yields [a figure to show, whether it is good enough].
expect() {
    local figure passed
    read -r figure passed < <(jq -rs "$2 | @tsv" "${@:3}")
    echo "$1: $figure"
    [[ $passed == true ]] || {
        echo "FAILED: $2"
        return 1
    }
}

# fail_each_allocation NAME FIRST MESSAGE COMMAND...: from the FIRST, each failure must give a
# message that matches MESSAGE, and leak nothing.
fail_each_allocation() {
    local allocation status
    for ((allocation = $2; ; allocation++)); do
        status=0
        GPUSIM_FAIL_ALLOC=$allocation GPUSIM_STATS=$scratch/stats GPUSIM_QUIET=1 "${@:4}" \
            2>"$scratch/message" || status=$?
        jq -e '.leaked_bytes == 0' "$scratch/stats" >/dev/null
        ((status)) || break
        ((status == 1))
        grep -qE "$3" "$scratch/message"
    done
    ((allocation > $2))
    echo "$1: $((allocation - $2)) clean errors"
}
