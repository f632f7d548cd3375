#!/usr/bin/env bash
# mbopt convert, and training on files that are mapped.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"
inputs=$fixtures/inputs

# trains_alike SOURCE [READING_FLAG...]
trains_alike() {
    train 0 "$@" -o source.model
    mbopt 0 convert "$@" -o a.rows
    for map in yes no; do
        train 0 a.rows --map $map -o a.model
        cmp source.model a.model || fail "$1 trains otherwise once converted"
    done
}

test_converted_data_gives_the_same_model() {
    seq 24 >weights.txt
    trains_alike three.svm
    trains_alike "$inputs/zero-based.svm" --weights weights.txt
    trains_alike "$inputs/missing-cells.csv"
    trains_alike "$inputs/fortran-x.npy" --labels "$inputs/clean-y.npy"
    trains_alike "$inputs/tiny-images-idx3-ubyte" --labels "$inputs/tiny-labels-idx1-ubyte"
    trains_alike three.svm --storage sparse
    trains_alike three.svm --element bf16
}

test_every_command_reads_it() {
    mbopt 0 convert "$inputs/mixed.csv" -o a.rows --json
    satisfies ".rows == 4 and .labels and (.weights | not) and .bytes == $(stat -c %s a.rows)"
    train 0 a.rows --validation a.rows -o a.model
    for command in predict eval; do
        mbopt 0 $command a.model "$inputs/mixed.csv"
        mv out expected
        mbopt 0 $command a.model a.rows
        cmp out expected || fail "$command differs"
    done
    gzip <a.rows | mbopt 0 eval a.model -
    cmp out expected || fail "it differs from a pipe"
    mbopt 0 sweep a.rows --device cpu --epochs 1 --batch-size 2 --lr 0.1 -o found
}

test_later_files_can_take_the_recipe_of_training() {
    printf 'x,town,label\n1,a,no\n3,b,yes\n' >a.csv
    printf 'town,x,label\nc,,no\nb,4,yes\n' >b.csv
    mbopt 0 convert a.csv -o a.rows
    train 0 a.rows -o a.model
    mbopt 0 predict a.model b.csv --probabilities
    mv out expected
    mbopt 0 convert b.csv -o b.rows
    mbopt 1 predict a.model b.rows
    contains err 'b.rows was converted with other columns or categories'
    for flag in --like=a.rows --model=a.model; do
        mbopt 0 convert b.csv $flag -o b.rows
        mbopt 0 predict a.model b.rows --probabilities
        cmp out expected || fail "$flag gives other predictions"
    done
}

test_a_pipe_gives_the_same_file() {
    mbopt 0 convert two.svm -o a.rows
    gzip <two.svm | TMPDIR=. mbopt 0 convert - -o b.rows
    cmp a.rows b.rows || fail "they differ"
    TMPDIR=absent mbopt 1 convert - -o c.rows <two.svm
    contains err 'set TMPDIR'
    absent c.rows
}

test_bad_usage_and_bad_data_write_nothing() {
    refuses 'needs -o FILE' convert two.svm
    refuses 'would overwrite the input' convert two.svm -o two.svm
    mbopt 1 convert "$inputs/nan-value.svm" -o a.rows
    mbopt 1 convert values.svm --element uint8 --storage dense -o a.rows
    contains err 'takes only whole numbers'
    (ulimit -f 1 && mbopt 1 convert values.svm -o a.rows)
    contains err 'cannot write a.rows: File too large'
    absent a.rows
}

# A sanitizer's shadow memory would count.
can_cap_memory() {
    (ulimit -d 24000 && "$program" --version) &>/dev/null
}

# Each converted file takes 48 MB, and the scaled copy of the sparse values 24 MB.
test_files_larger_than_the_memory_convert_and_train() {
    can_cap_memory || return 0
    for rows in 'dense 12000' 'sparse 6000'; do
        read -r storage count <<<"$rows"
        awk -v count="$count" 'BEGIN {
            for (j = 2; j <= 1000; j++) rest = rest " " j ":.5"
            for (i = 0; i < count; i++) print i % 2, "1:" (i % 2 ? 3 : -3) rest
        }' >big.svm
        (
            ulimit -d 24000
            mbopt 0 convert big.svm --storage "$storage" --threads 1 -o big.rows
            TMPDIR=. train 0 big.rows --threads 1 --epochs 1 --validation-fraction 0.1 --json
            satisfies ".storage == \"$storage\" and .validation_accuracy == 1"
            train 1 big.rows --map no
            contains err 'no memory'
            train 1 big.svm --threads 1
            contains err 'after mbopt convert'
        )
    done
}

test_a_mapped_file_that_shrinks_is_an_error() {
    mbopt 0 convert two.svm -o a.rows
    "$program" train a.rows --map yes --device cpu --optimizer sgd --lr 0.01 --steps 100000000000 \
        >out 2>err &
    until grep -qs a.rows "/proc/$!/maps"; do
        kill -0 $! || fail "training ended early"
    done
    : >a.rows
    wait $! && fail "training went on"
    contains err 'a mapped file has become shorter'
}

run_tests
