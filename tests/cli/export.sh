#!/usr/bin/env bash
# export.sh PROGRAM SKIP_STATUS
# What export writes, as LIBLINEAR and a spreadsheet read it.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

command -v liblinear-predict >/dev/null || {
    echo "liblinear-predict is not installed"
    exit "$2"
}

# both_predict DATA ROWS_FOR_LIBLINEAR TRAINING_FLAG...: into `ours` and `theirs`.
both_predict() {
    train 0 "$1" -o model "${@:3}"
    mbopt 0 predict model "$1" -o ours
    mbopt 0 export model --format liblinear -o exported
    liblinear-predict -q "$2" exported theirs
}

agree_closely() {
    paste "$1" "$2" | awk '($1 - $2)^2 > 1e-10 * (1 + $1^2) || NF != 2 { exit 1 }' ||
        fail "$1 and $2 differ"
}

test_liblinear_predicts_the_same_classes() {
    for data in two.svm three.svm; do
        for loss in logistic hinge squared-hinge; do
            for flag in --scale=standard --no-intercept --l1=0.01; do
                both_predict $data $data --loss $loss $flag
                (($(sort -u ours | wc -l) > 1)) || fail "only one class is predicted"
                agree_closely ours theirs
            done
        done
    done
}

test_liblinear_predicts_the_same_values_and_chances() {
    for flag in --loss=squared --loss=huber '--loss=squared --no-intercept'; do
        # shellcheck disable=SC2086 # a list of words
        both_predict values.svm values.svm $flag
        agree_closely ours theirs
    done
    both_predict two.svm two.svm
    liblinear-predict -q -b 1 two.svm exported theirs
    mbopt 0 predict model two.svm --probabilities
    agree_closely <(cut -d' ' -f2 out) <(tail -n +2 theirs | cut -d' ' -f2)
}

test_indices_from_0_move_up_by_1() {
    awk '{ for (i = 2; i <= NF; i++) { split($i, p, ":"); $i = p[1] - 1 ":" p[2] } } 1' \
        three.svm >from-0.svm
    both_predict from-0.svm three.svm
    contains err 'add 1 to every index'
    cmp ours theirs
}

test_labels_that_liblinear_cannot_hold_are_numbered() {
    for names in 'ant bee cat' '1 2 3000000000'; do
        read -r a b c <<<"$names"
        sed "s/^3 /$c /; s/^2 /$b /; s/^1 /$a /" three.svm >named.svm
        both_predict named.svm three.svm
        contains err "0 = $a, 1 = $b, 2 = $c"
        sed "s/^2$/$c/; t; s/^1$/$b/; t; s/^0$/$a/" theirs | cmp ours -
    done
}

test_csv_has_the_intercept_and_a_row_for_each_feature() {
    train 0 three.svm -o model
    mbopt 0 export model --format csv
    cut -d, -f1 out | paste -sd' ' >names
    holds names 'feature (intercept) 1 2 3 4 5 6'
    contains out 'feature,1,2,3'
    for class in 0 1 2; do
        agree_closely <(tail -n +2 out | cut -d, -f$((class + 2))) \
            <(tensor model intercept | jq ".[$class]" &&
                tensor model weights | jq ".[6 * $class:6 * $class + 6][]")
    done
    train 0 two.svm -o model
    mbopt 0 export model --format csv -o -
    contains out 'feature,weight'
    contains err 'a positive score means the class'
}

test_a_spreadsheet_runs_no_name() {
    printf '%s 1:1\n' '=1+1' '+A1' '-2' '-2+3' '@SUM(A1)' 'a"b"' >formulas.svm
    train 0 formulas.svm -o model
    mbopt 0 export model --format csv
    head -n 1 out >names
    holds names "feature,\"'+A1\",-2,\"'-2+3\",\"'=1+1\",\"'@SUM(A1)\",\"a\"\"b\"\"\""
}

test_csv_has_the_names_of_a_table() {
    printf '%s\n' '"=cmd|x","size, m",colour,a;=b,label' 1,2,red,1,yes 2,1,blue,0,no \
        3,5,red,2,yes 0,1,blue,1,no >table.csv
    train 0 table.csv --separator , -o model
    mbopt 0 export model --format csv
    sed 's/,[^,]*$//' out | sort | paste -sd' ' >names
    holds names "\"'=cmd|x\" \"a;=b\" \"size, m\" (intercept) colour=blue colour=red feature"
}

test_bad_usage_and_failed_writes() {
    train 0 two.svm -o model
    refuses 'needs --format' export model
    refuses "liblinear or csv, not 'onnx'" export model --format onnx
    refuses 'MODEL is missing' export --format csv
    refuses 'would overwrite the input model' export model --format csv -o model
    mbopt 1 export two.svm --format csv
    mbopt 1 export model --format csv -o /dev/full
    contains err 'No space left'
}

run_tests
