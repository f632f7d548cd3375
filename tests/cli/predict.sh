#!/usr/bin/env bash
# predict and eval, against arithmetic done here on the saved weights.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

# scores MODEL DATA: a JSON array per row, of x . weights + intercept.
scores() {
    jq -cR --argjson w "$(tensor "$1" weights)" --argjson b "$(tensor "$1" intercept)" '
        [split(" ")[1:][] | split(":") | map(tonumber)] as $x |
        (($w | length) / ($b | length)) as $features |
        [range($b | length) as $k | $b[$k] + ([$x[] | .[1] * $w[$k * $features + .[0] - 1]] | add)]
    ' "$2"
}

# Two files of numbers agree, line by line.
agree() {
    paste -d'|' "$1" "$2" | jq -eRn '[inputs | split("|") | map(split(" ") | map(tonumber))] |
        length > 0 and all(transpose | all(.[0] - .[1] | fabs < 1e-5))' >/dev/null ||
        fail "$1 and $2 differ"
}

test_classes_are_those_with_the_best_score() {
    train 0 three.svm -o model
    scores model three.svm | jq 'index(max) + 1' >expected
    mbopt 0 predict model three.svm
    cmp out expected
    mbopt 0 predict model three.svm -o labels
    cmp labels expected
    holds out ''
}

test_labels_are_spelt_as_in_training() {
    for labels in '+1 -1' '1.0 2.0' 'café thé'; do
        printf '%s 1:1\n%s 2:1\n' "${labels% *}" "${labels#* }" >tiny.svm
        train 0 tiny.svm -o model
        mbopt 0 predict model tiny.svm
        holds out "${labels/ /$'\n'}"
    done
}

test_probabilities_are_the_softmax_in_class_order() {
    train 0 three.svm -o model
    scores model three.svm | jq -r 'map(exp) | add as $sum | map(. / $sum) | join(" ")' >expected
    mbopt 0 predict model three.svm --probabilities
    agree out expected
    contains err 'order: 1 2 3'
}

test_two_classes_get_two_probabilities() {
    train 0 two.svm -o model
    scores model two.svm | jq -r '1 / (1 + (.[0] | exp)) | "\(.) \(1 - .)"' >expected
    mbopt 0 predict model two.svm --probabilities --quiet
    agree out expected
    holds err ''
}

test_only_logistic_models_have_probabilities() {
    train 0 two.svm --loss hinge -o model
    mbopt 2 predict model two.svm --probabilities -o chances
    contains err logistic
    absent chances
}

# One exact step gives w = 1, so the model returns its input. 2^24 - 1 and the float32 after 1 need
# all their digits, and 200,000 rows take several slabs.
test_values_keep_every_bit_and_their_order() {
    echo '1 1:1' >one.svm
    train 0 one.svm --loss squared --optimizer sgd --lr 1 --steps 1 --no-intercept -o model
    { printf '%s\n' 16777215 1.0000001 -1.00000075e-36 0.1 && seq -f '%g.5' 200000; } >expected
    sed 's/^/0 1:/' expected >inputs.svm
    mbopt 0 predict model inputs.svm
    cmp out expected
}

test_eval_gives_accuracy_for_classes() {
    train 0 two.svm -o model
    local margins
    margins=$(scores model two.svm | paste -d' ' - <(cut -d' ' -f1 two.svm) |
        awk '{print "[" $1 "," $2 "]"}' | jq -cs 'map(.[0][0] * .[1])')
    mbopt 0 eval model two.svm --json
    satisfies 'keys == ["accuracy", "loss", "rows"] and .rows == 37'
    satisfies ".accuracy - ($margins | map(select(. > 0)) | length) / 37 | fabs < 1e-9"
    satisfies ".loss - ($margins | map(1 + (-. | exp) | log) | add) / 37 | fabs < 1e-5"
    mbopt 0 eval model two.svm
    grep -qE '^accuracy +[0-9.]+%' out || fail "no accuracy"
}

# An untrained model predicts 0, so its errors are the labels: the mean of 1 and 49 is 25.
test_eval_gives_rmse_for_values() {
    printf '1 1:1\n-7 1:2\n' >tiny.svm
    train 0 tiny.svm --loss squared --optimizer sgd --lr 0.1 --steps 0 -o model
    mbopt 0 eval model tiny.svm --json
    satisfies '. == {rows: 2, loss: 12.5, rmse: 5}'
}

test_a_bad_model_has_status_1() {
    train 0 two.svm -o model
    mbopt 1 predict two.svm model
    contains err 'cannot load two.svm: it is not a model'
    head -c -1 model >short
    mbopt 1 eval short two.svm
    contains err 'cut short'
}

# Every release must open this file, so it is never written again.
test_a_format_1_model_still_predicts() {
    local model=$fixtures/models/format-1.safetensors
    scores "$model" three.svm | jq -r 'map(exp) | add as $sum | map(. / $sum) | join(" ")' >expected
    mbopt 0 predict "$model" three.svm --probabilities
    agree out expected
    contains err 'order: 1 2 3'
}

run_tests
