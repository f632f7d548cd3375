#!/usr/bin/env bash
# Outputs never destroy anything, and no failed write goes unnoticed.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

test_an_unwritable_output_is_found_before_the_data_is_read() {
    mkdir folder
    train 1 absent.svm -o nowhere/model
    contains err 'cannot write nowhere/model: No such file'
    train 1 absent.svm --history folder
    contains err 'cannot write folder: Is a directory'
    mbopt 1 predict absent absent.svm -o folder
    contains err 'cannot write folder'
}

test_an_output_never_overwrites_an_input() {
    train 0 two.svm -o model
    ln two.svm hard
    ln -s two.svm soft
    for name in two.svm ./two.svm hard soft; do
        train 2 two.svm -o "$name"
        contains err 'would overwrite the input two.svm'
        train 2 two.svm --history "$name"
        train 2 three.svm --labels two.svm -o "$name"
        mbopt 2 predict model two.svm -o "$name"
    done
    mbopt 2 predict model two.svm -o model
    train 2 three.svm --weights two.svm -o hard
    train 2 three.svm --validation two.svm -o hard
    train 2 three.svm --validation values.svm --validation-labels two.svm -o hard
    train 2 - -o hard <two.svm
    cmp two.svm "$fixtures/conformance/two.svm"
}

test_two_outputs_are_never_one_file() {
    ln -s new link
    train 2 two.svm -o new --history ./link
    contains err 'are the same file'
    absent new
    touch old
    ln old hard
    train 2 two.svm -o old --history hard
    train 2 two.svm --history - --json
    contains err 'standard output'
}

test_a_model_can_go_through_a_pipe() {
    train 0 two.svm -o model
    "$program" train --device cpu two.svm -o - 2>err | cat >piped
    cmp model piped
    mbopt 0 eval <(cat model) two.svm
}

test_standard_output_by_name_is_added_to_and_not_replaced() {
    echo earlier >log
    "$program" train --device cpu two.svm --epochs 0 --history /dev/stdout >>log 2>err
    cut -d, -f1 log >firsts
    holds firsts $'earlier\nepoch\n0'
}

# A limit of 1 KiB on the size of files stands in for a full disk.
test_a_full_disk_leaves_earlier_files_whole() {
    train 0 three.svm -o model
    printf '0 1:1\n1 2000:1\n' >wide.svm
    echo earlier | tee first >second
    ulimit -f 1
    train 1 wide.svm -o first --history second --epochs 1
    contains err 'cannot write first: File too large'
    train 1 two.svm -o first --history second --epochs 200
    contains err 'cannot write second: File too large'
    mbopt 1 predict model three.svm --probabilities -o first
    contains err 'cannot write first: File too large'
    holds first earlier
    holds second earlier
}

test_lost_standard_output_is_a_failure() {
    train 0 two.svm -o model
    for command in 'predict model two.svm' 'eval model two.svm --json' '--help'; do
        local status=0
        # shellcheck disable=SC2086 # a list of words
        "$program" $command >/dev/full 2>err || status=$?
        ((status == 1)) || fail "$command gave status $status"
        holds err 'mbopt: cannot write standard output: No space left on device'
    done
}

test_a_closed_pipe_ends_prediction_in_silence() {
    train 0 values.svm --loss squared -o model
    seq -f '0 1:%g' 50000 >many.svm
    local status=0
    "$program" predict model many.svm 2>err | head -n 1 >out || status=$?
    ((status == 141)) || fail "status $status"
    holds err ''
}

run_tests
