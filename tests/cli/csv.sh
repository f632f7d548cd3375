#!/usr/bin/env bash
# CSV through the program: the model carries the preprocessing.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"
inputs=$fixtures/inputs

test_a_table_gives_the_weights_of_its_libsvm_twin() {
    train 0 "$inputs/clean.svm" -o model
    tensor model weights >expected
    for name in clean.csv clean.tsv no-header.csv text-labels.csv decimal-comma.csv; do
        train 0 "$inputs/$name" -o model
        holds expected "$(tensor model weights)"
    done
    iconv -t UTF-16 "$inputs/semicolon.csv" | gzip | train 0 - -o model
    holds expected "$(tensor model weights)"
    contains err "standard input: the label is column 5, 'label'"
}

test_predictions_match_columns_by_name() {
    train 0 "$inputs/text-labels.csv" -o model
    mbopt 0 predict model "$inputs/clean.csv"
    mv out expected
    [[ $(sort -u expected | paste -s) == $'no\tyes' ]] || fail "the classes are spelt otherwise"
    for name in predict-reordered.csv predict-no-label.csv no-header.csv clean.svm; do
        mbopt 0 predict model "$inputs/$name" --threads 1
        cmp out expected
    done
    cut -d, -f1,3- "$inputs/clean.csv" | mbopt 1 predict model - -o answers
    contains err "lacks a column that training had: 'x2'"
    absent answers
    mbopt 1 eval model "$inputs/predict-no-label.csv" --threads 1
    contains err "lacks the labels' column, 'label'"
    mbopt 1 eval model "$inputs/clean.csv"
    contains err "the label '1' was not seen in training; the classes are 'no', 'yes'"
}

# One full step at rate 1 from zero gives w = mean(y x): 2 for size, 1.5 for blue and 0.5 for red.
test_the_model_keeps_means_and_categories() {
    printf 'y,id,size,colour\n1,a,1,red\n3,b,1,blue\n' >train.csv
    train 0 train.csv --label-column y --ignore-columns id --loss squared --optimizer sgd --lr 1 \
        --steps 1 --batch-size full --no-intercept --scale none -o model
    header model | jq -r '.__metadata__.feature_names' >names
    holds names '["size","colour=blue","colour=red"]'
    printf 'colour;size\nred;NA\ngreen;0,5\nblue;2\n' >new.csv
    mbopt 0 predict model new.csv
    holds out $'2.5\n1\n5.5'
    contains err "1 missing cell"
    contains err "the first is 'green' on line 3"
}

# Every release must open this file, which was trained on these rows, so it is never written again.
test_a_format_1_model_of_a_table_still_predicts() {
    printf 'colour,size\nred,1\nblue,NA\nred,3\n' >a.csv
    mbopt 0 predict "$fixtures/models/format-1-table.safetensors" a.csv
    holds out $'no\nyes\nyes'
}

test_validation_rows_are_read_as_the_training_rows_were() {
    train 0 "$inputs/missing-cells.csv" --label-column 5 -o model --json \
        --validation "$inputs/predict-reordered.csv"
    contains err '3 missing cells'
    local loss
    loss=$(jq .validation_loss out)
    mbopt 0 eval model "$inputs/clean.csv" --json
    satisfies ".loss - $loss | fabs < 1e-7"
}

test_a_resumed_run_needs_no_column_flags() {
    printf 'y,id,size,colour\nno,a,1,red\nyes,b,NA,blue\nno,c,4,blue\n' >a.csv
    local flags=(--optimizer adam --lr 0.1 --batch-size 2 --label-column y --ignore-columns id)
    train 0 a.csv "${flags[@]}" --steps 9 -o whole
    train 0 a.csv "${flags[@]}" --steps 4 -o part
    train 0 a.csv --resume part --steps 9 -o rest
    cmp whole rest
}

test_a_sweep_repeats_the_reading_flags() {
    mbopt 0 sweep "$inputs/clean.csv" --device cpu -o sweep --ignore-columns x1 --header yes \
        --batch-size 8 --seeds 1
    contains out '--ignore-columns x1 --header yes'
}

# 150 MB of rows, under a cap of 100 MB on the process's data.
test_predict_takes_constant_memory() {
    ldd "$program" | grep -q libasan && return # it reserves terabytes
    echo "$(seq -s, 100),1" >row.csv
    train 0 row.csv --loss squared --steps 1 -o model
    (
        ulimit -d 100000
        { yes "$(seq -s, 100 | sed -E 's/[0-9]+/1/g')" || true; } | head -n 375000 |
            mbopt 0 predict model - --threads 1
    )
    (($(wc -l <out) == 375000)) || fail "rows are missing"
}

test_bad_reading_flags_are_usage_errors() {
    refuses 'takes auto, point or comma' train a.csv --decimal dot
    refuses 'takes one character' train a.csv --separator ab
    refuses 'whole number' train a.csv --skip-lines -1
    refuses 'once' train a.csv --ignore-columns a --ignore-columns b
    refuses "has no column 'y'" train "$inputs/clean.csv" --label-column y
    refuses 'threads' predict model a.csv --threads 0
}

run_tests
