#!/usr/bin/env bash
# --weights, --class-weight and --l1.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

exact=(--optimizer sgd --lr 0.5 --batch-size full --steps 200)

# An intercept alone ends at the weighted mean, (3 x 2 + 6) / 4, with half the weighted variance.
test_weights_come_from_text_or_npy() {
    printf '2 1:0\n6 1:0\n100 1:0\n' >values
    printf '3\r\n1.0\r\n0e0' >weights.txt
    {
        printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' \
            "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }"
        printf '\x03\x01\x00'
    } >weights.npy
    for file in weights.txt weights.npy -; do
        train 0 values --loss squared --weights $file "${exact[@]}" --json -o model <weights.txt
        satisfies '.objective - 1.5 | fabs < 1e-6'
        [[ $(tensor model intercept | jq '.[0] - 3 | fabs < 1e-5') == true ]] || fail "intercept"
    done
    mbopt 0 eval model values --json
    satisfies '.loss - (1 + 9 + 97 * 97) / 6 | fabs < 1e-2'
}

# An intercept alone gives each class its share of the weight.
test_class_weights_name_labels_as_the_file_does() {
    printf 'spam 1:0\nham 1:0\nham 1:0\nham 1:0\n' >mail
    for pair in balanced=0.5 spam:9=0.75 ham:1,spam:1=0.25; do
        train 0 mail --class-weight "${pair%=*}" "${exact[@]}" -o model
        header model | jq -r '.__metadata__.options | fromjson | .["class-weight"]' >saved
        holds saved "${pair%=*}"
        mbopt 0 predict model mail --probabilities
        awk -v p="${pair#*=}" '($2 - p)^2 > 1e-8 { exit 1 }' out || fail "$pair"
    done
}

test_bad_weights_name_the_cause() {
    printf '0 1:1\n1 1:2\n1 1:3\n' >rows
    while IFS='|' read -r numbers message; do
        tr ' ' '\n' <<<"$numbers" >weights
        train 1 rows --weights weights
        contains err "$message"
    done <<'END'
1 -2 1|weights: row 2 has the weight -2
1 heavy 1|weights: line 2 has the weight 'heavy'
1 1 1e39|weights: line 3 has the weight '1e39'
nan 1 1|is not a finite number (weights are read
0 0 0|every weight is 0
1 1|rows has 3 rows, but weights has 2 weights
END
    train 1 rows --weights missing
    contains err missing
    train 1 rows --class-weight 2:5
    contains err "names '2', which is no class"
    refuses 'would overwrite the input' train rows --weights weights -o weights
    refuses 'standard input' train - --weights - </dev/null
    refuses 'has no classes' train rows --loss squared --class-weight balanced
    refuses 'has no classes' sweep rows -o sweep --loss squared --class-weight balanced
    refuses 'takes balanced' train rows --class-weight 1=2
}

test_the_command_from_a_sweep_keeps_the_objective() {
    awk '{ print 1 + NR % 5 }' two.svm >weights
    mbopt 0 sweep two.svm -o sweep --weights weights --class-weight -1:3 --l1 0.01 -C 0.1 \
        --batch-size full --lr 0.1 --seeds 1 --device cpu --json
    local target words
    target=$(jq .target out)
    read -ra words < <(jq -r .command out)
    [[ ${words[*]} == *'--weights weights'*'--l1 0.01 --class-weight -1:3'* ]] || fail "${words[*]}"
    mbopt 0 "${words[@]:1}" --json
    satisfies ".objective <= $target and .objective > 0.98 * $target"
}

test_non_zero_weights_are_counted() {
    train 0 three.svm --l1 0.05 "${exact[@]}" --json -o model
    local count
    count=$(tensor model weights | jq 'map(select(. != 0)) | length')
    satisfies ".nonzero_weights == $count and $count > 0 and $count < .features * .outputs"
    train 0 three.svm --l1 0.05 "${exact[@]}"
    contains out "weights    $count of "
}

run_tests
