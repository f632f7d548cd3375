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
    satisfies '.rows == 37 and .rmse == null'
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
    satisfies '. == {rows: 2, loss: 12.5, rmse: 5, r_squared: -0.5625}' # 1 - 25 / 16
    mbopt 0 eval model tiny.svm
    contains out 'r squared -0.5625'
    printf '0.1 1:1\n0.1 1:2\n0.1 1:3\n' >flat.svm
    mbopt 0 eval model flat.svm
    contains out 'r squared none: the labels are all equal'
}

# The score is a rising multiple of x. Of the 6 pairs, yes wins 4 and ties 1.
test_eval_gives_auc_and_a_confusion_table() {
    printf 'no 1:-1\nyes 1:1\n' >tiny.svm
    train 0 tiny.svm --no-intercept -o model
    printf 'no 1:-2\nno 1:1\nyes 1:1\nyes 1:3\nyes 1:-1\n' >test.svm
    mbopt 0 eval model test.svm --json
    satisfies '.auc == 0.75 and .classes == ["no", "yes"] and .confusion == [[1, 1], [1, 2]]'
    satisfies '.mistakes[0] == {actual: "no", predicted: "yes", rows: 1}'
    mbopt 0 eval model test.svm
    tail -n 5 out >table
    holds table 'auc       0.750000

actual \ predicted  no  yes
no                   1    1
yes                  1    2'
    grep yes test.svm >one.svm
    mbopt 0 eval model one.svm --json
    satisfies '.auc == null and .confusion == [[0, 0], [1, 2]]'
    mbopt 0 eval model one.svm
    contains out 'none: the rows are all of one class'
}

test_many_classes_get_their_commonest_mistakes() {
    seq 300 | sed 's/.*/c& &:1/' >many.svm
    train 0 many.svm --optimizer sgd --lr 100 --steps 1 --batch-size full -o model
    { cat many.svm && printf 'c7 9:1\nc7 9:1\nc8 2:1\n'; } >test.svm
    mbopt 0 eval model test.svm --json
    satisfies '.confusion == null and (.classes | length) == 300 and .auc > 0.99'
    satisfies '.mistakes | map([.[]]) == [["c7", "c9", 2], ["c8", "c2", 1]]'
    mbopt 0 eval model test.svm
    contains out '2  c7 as c9'
    (($(wc -l <out) < 20)) || fail "the text is long"
}

test_long_class_names_are_numbered() {
    local long
    long=$(printf 'x%.0s' {1..60})
    printf '%s 1:1\n' "a$long" "b$long" café >long.svm
    train 0 long.svm -o model
    mbopt 0 eval model long.svm
    grep -qE '^3 café {59}[01]  [01]  [01]$' out || fail "the last row is out of line"
    (($(wc -L <out) <= 100)) || fail "a line is too long"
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
