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
simulated() {
    ../shared/gpusim/run "$@"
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
