#!/usr/bin/env bash
# What train prints and records, and how it ends.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

# The first conformance case, whose objective PyTorch puts at 0.55257865.
known=(two.svm --sampling cyclic --scale none --optimizer sgd --lr 0.05 --batch-size 7 --epochs 4
    --l2 0.01)
endless=(two.svm --optimizer sgd --lr 0.01 --batch-size 1 --steps 1e12)

test_json_describes_the_run() {
    train 0 "${known[@]}" -o model --json
    satisfies '.rows == 37 and .features == 6 and .classes == 2 and .outputs == 1'
    satisfies '.device == "cpu" and .engine == "simd" and .model == "model"'
    satisfies '.optimizer == "sgd" and .lr == 0.05 and .schedule == "constant" and .batch_size == 7'
    satisfies '.steps == 24 and .epochs == 4 and .converged == false'
    satisfies '.load_seconds > .prepare_seconds and .train_seconds > 0'
}

test_a_model_too_large_for_memory_is_refused_with_its_cause() {
    seq 0 39 | awk '{ print $1 % 20, ($1 == 6 ? 2147483000 : 1 + $1) ":1" }' >stray.svm
    train 1 stray.svm --optimizer sgd
    contains err '20 x 2147483000 weights'
    contains err 'line 7 has the index 2147483000'
}

test_storage_is_reported_and_can_be_forced() {
    train 0 "${known[@]}" --json
    satisfies '.storage == "dense"'
    train 0 "${known[@]}" --storage sparse -o model
    contains out '37 x 6, sparse'
    contains out 'objective  0.55257'
    for command in predict eval; do
        mbopt 0 $command model two.svm --storage dense
        mv out dense
        mbopt 0 $command model two.svm --storage sparse
        diff <(grep -v ^loss dense) <(grep -v ^loss out)
    done
    refuses "--storage takes auto, dense or sparse, not 'csr'" train two.svm --storage csr
}

test_json_is_valid_whatever_the_names_hold() {
    train 0 "${known[@]}" -o $'a"b\\\n\xff' --json
    satisfies '.model == "a\"b\\\n?"'
}

test_the_summary_and_remarks_go_quiet_on_request() {
    train 0 "${known[@]}"
    contains out 'objective  0.55257'
    contains err 'no model was saved'
    train 0 "${known[@]}" --quiet
    holds out ''
    holds err ''
}

test_history_has_the_start_and_every_epoch() {
    train 0 "${known[@]}" --history curve.csv
    cut -d, -f1,2 curve.csv | paste -s -d' ' >steps
    holds steps 'epoch,step 0,0 1,6 2,12 3,18 4,24'
    contains curve.csv 'epoch,step,objective,seconds'
    contains curve.csv '0,0,0.693147' # log 2
    contains curve.csv '4,24,0.55257'
}

test_a_rerun_gives_the_same_bytes_with_or_without_history() {
    train 0 three.svm --seed 3 -o first
    train 0 three.svm --seed 3 -o second --history curve.csv
    cmp first second
}

test_the_model_records_its_options_and_classes() {
    train 0 "${known[@]}" -o model
    header model >out
    satisfies '.__metadata__ | .mbopt_format == "1" and .rows == "37" and .index_base == "1"'
    satisfies '.__metadata__.classes | fromjson == ["-1", "1"]'
    satisfies '.__metadata__.options | fromjson | .lr == "0.05" and (has("device") | not)'
}

test_bad_data_has_status_1_and_no_model() {
    printf '1 1:0.5\n-1 2:oops\n' >bad.svm
    for data in bad.svm absent.svm; do
        train 1 "$data" -o model --json
        contains err "$data"
        holds out ''
        absent model
    done
}

test_a_diverged_run_has_status_3_and_leaves_earlier_files_whole() {
    echo earlier | tee model >curve.csv
    train 3 values.svm --loss squared --optimizer sgd --lr 1000 --epochs 50 -o model \
        --history curve.csv --quiet
    contains err 'diverged'
    holds model earlier
    holds curve.csv earlier
}

test_a_signal_ends_a_read_that_is_stuck() {
    mkfifo rows
    "$program" train rows -o model &
    exec 3>rows # returns once the program has opened the other end
    ends_with TERM $! 143
    absent model
}

# on_terminal COLUMNS FLAG...: a second of training, as a terminal receives it, into `out`.
on_terminal() {
    TERM=xterm SHELL=/bin/sh script -qc "stty cols $1; timeout --foreground 1 '$program' train \
        --device cpu ${endless[*]} ${*:2}" /dev/null </dev/null >out
}

test_the_progress_bar_fits_the_terminal() {
    for columns in 100 30; do
        on_terminal "$columns"
        tr '\r' '\n' <out | sed -n 's/%\(.*\)\x1b\[K$/%\1/p' >bars
        grep -qE '^\[[#.]+\] 0%' bars || fail "no bar in $columns columns"
        (($(wc -L <bars) < columns)) || fail "the bar is wider than $columns columns"
    done
}

test_a_terminal_gets_no_model_and_no_history_beside_json() {
    on_terminal 100 -o -
    grep -q 'does not belong on a terminal' out || fail "a model went to the terminal"
    on_terminal 100 --json --history -
    grep -q 'which --json needs' out || fail "a history was mixed with the JSON"
}

test_there_is_no_bar_when_quiet_or_off_a_terminal() {
    on_terminal 100 --quiet
    timeout 0.5 "$program" train --device cpu "${endless[@]}" 2>err || true
    if grep -q $'\x1b' out err; then fail "a bar was drawn"; fi
}

run_tests
