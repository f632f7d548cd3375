#!/usr/bin/env bash
# Validation, early stopping and averaging.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

# agrees_with_eval SCORE FILE...: the validation figures in `out` are eval's for `model`.
agrees_with_eval() {
    local trained
    trained=$(<out)
    mbopt 0 eval model "${@:2}" --json
    satisfies "[.rows, .loss, .$1] == ($trained | [.validation_rows, .validation_loss, .validation_$1])"
}

halves() {
    head -n 17 "$1" >first.svm
    tail -n 20 "$1" >second.svm
}

test_the_figures_are_those_of_eval() {
    halves values.svm
    train 0 first.svm --validation second.svm --loss squared --epochs 3 -o model --json --history csv
    tail -n 1 csv | cut -d, -f5,6 >last
    satisfies "[.validation_loss, .validation_rmse] == [$(<last)] and .rows == 17"
    agrees_with_eval rmse second.svm
    head -n 1 csv >header
    holds header epoch,step,objective,seconds,validation_loss,validation_rmse
    train 0 two.svm --json
    satisfies 'keys | map(select(test("validation|kept|early|averaged"))) == []'
}

test_the_file_is_read_as_the_training_file_was() {
    local inputs=$fixtures/inputs
    for file in predict-{no-index-0,more-features,fewer-features}.svm; do
        train 0 "$inputs/zero-based.svm" --validation "$inputs/$file" -o model --json
        agrees_with_eval accuracy "$inputs/$file"
    done
    train 0 "$inputs/clean.svm" --validation "$inputs/clean-x.npy" -o model --json \
        --validation-labels "$inputs/clean-y.npy"
    agrees_with_eval accuracy "$inputs/clean-x.npy" --labels "$inputs/clean-y.npy"
    train 1 "$inputs/clean.svm" --validation "$inputs/clean-x.npy"
    contains err --validation-labels
}

# One step of gradient descent shows the scaling and the rows. Each row has a feature of its own,
# whose weight stays 0 if the row is held out.
test_a_fraction_is_kept_out_of_everything() {
    for row in {1..20}; do
        echo "$((row > 15)) 1:$((row * row)) $((row + 1)):1"
    done >sorted.svm
    local flags=(--optimizer sgd --lr 1 --steps 1 -C 1 --json)
    train 0 sorted.svm --validation-fraction 0.4 "${flags[@]}" -o model
    satisfies '.rows == 12 and .validation_rows == 8'
    local figures
    figures=$(jq -c '[.objective, .validation_loss]' out)
    tensor model weights | jq '.[1:][] == 0' | paste - sorted.svm >marked
    sed -n 's/^true\t//p' marked >held.svm
    sed -n 's/^false\t//p' marked | sed '$s/$/ 22:0/' >kept.svm
    [[ $(grep -c '^1' held.svm) == 2 ]] || fail "the share of a class is wrong"
    train 0 kept.svm --validation held.svm "${flags[@]}"
    satisfies "[.objective - ${figures}[0], .validation_loss - ${figures}[1]] | all(fabs < 1e-6)"

    train 0 sorted.svm --validation-fraction 0.4 "${flags[@]}" --seed 1
    satisfies ".validation_loss == ${figures}[1]"
    train 0 sorted.svm --validation-fraction 0.4 "${flags[@]}" --validation-seed 1
    satisfies ".validation_loss != ${figures}[1]"
}

test_early_stopping_saves_the_best_row_of_the_history() {
    halves two.svm
    local flags=(first.svm --validation second.svm --lr 0.1 --patience 3 --history csv -o model)
    train 0 "${flags[@]}" --json
    local epoch objective
    IFS=, read -r epoch _ objective _ < <(tail -n +2 csv | sort -t, -gk5,5)
    satisfies ".stopped_early and .converged == false and .epochs == $epoch + 3"
    satisfies ".kept_epochs == $epoch and .objective == $objective"
    contains err "kept the weights of epoch $epoch,"
    agrees_with_eval accuracy second.svm
    train 0 "${flags[@]}"
    contains out "(epoch $epoch), the best in validation; stopped early"
    grep -qE '^validation loss [0-9.]+, accuracy [0-9.]+%, on 20 rows' out || fail "no figures"
}

test_averaging_is_reported() {
    train 0 two.svm --optimizer sgd --batch-size 10 --epochs 4 --average --json
    satisfies '.averaged == 8'
    train 0 two.svm --optimizer sgd --batch-size 10 --epochs 4 --average-from 1
    contains out 'average    of 12 iterates'
    train 0 two.svm --optimizer sgd --epochs 4 --average-from 4
    contains err 'nothing is averaged'
}

test_sparse_storage_gives_the_same_figures() {
    local flags=(three.svm --validation-fraction 0.3 --scale standard --optimizer momentum --lr 0.02
        --batch-size 1 --epochs 20 --average-from 1 --patience 2 --json)
    local figures='[.objective, .validation_loss, .kept_steps, .averaged]' dense
    train 0 "${flags[@]}" --storage dense
    dense=$(jq -c "$figures" out)
    train 0 "${flags[@]}" --storage sparse
    satisfies "[$figures, $dense] | transpose | all(.[0] - .[1] | fabs < 1e-5)"
}

test_bad_usage_is_found_before_the_data_is_read() {
    local start=(train absent.svm)
    refuses 'add --validation FILE or --validation-fraction' "${start[@]}" --early-stopping
    refuses 'add --validation FILE' "${start[@]}" --patience 2
    refuses 'give only one' "${start[@]}" --validation two.svm --validation-fraction 0.5
    refuses 'needs --validation FILE' "${start[@]}" --validation-labels two.svm
    refuses 'picks the rows of' "${start[@]}" --validation-seed 1
    refuses 'standard input' train - --validation -
    refuses 'would overwrite the input' "${start[@]}" --validation two.svm -o two.svm
    for flag in --validation-fraction={0,1,20%,nan,} --validation-seed={-1,0.5} --patience=0; do
        refuses "${flag%=*} takes" "${start[@]}" "$flag"
    done
    refuses '--optimizer sgd' "${start[@]}" --average
    refuses '--average is for train' sweep absent.svm -o dir --lr 0.1 --optimizer sgd --average
    refuses 'early stopping is for train' sweep absent.svm -o dir --early-stopping
}

test_labels_get_their_usual_errors() {
    train 1 values.svm --validation-fraction 0.2
    contains err '--loss squared'
    train 1 two.svm --validation three.svm
    contains err 'three.svm: line'
}

run_tests
