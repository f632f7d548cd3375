#!/usr/bin/env bash
# Checkpoints, signals, kills and --resume. MBOPT_KILLS sets how many kills there are.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

steady=(three.svm --optimizer adam --lr 0.01 --batch-size 5)
endless=("${steady[@]}" --steps 1e12)

# await COMMAND...: until that succeeds, while the latest background job lives.
await() {
    until "$@"; do
        kill -0 $! || fail "training ended by itself"
        sleep 0.002
    done
}

has_begun() {
    grep -qs '^1,8,' .mbopt-*
}

same_but_for_seconds() {
    diff <(cut -d, -f1-3,5- "$1") <(cut -d, -f1-3,5- "$2")
}

test_a_signal_saves_a_run_that_resumes_to_the_same_bytes() {
    for stop in INT:130 TERM:143; do
        rm -f model curve.csv
        "$program" train --device cpu "${endless[@]}" -o model --history curve.csv 2>err &
        await has_begun
        ends_with "${stop%:*}" $! "${stop#*:}"
        contains err "saved as of step $(steps_in model) "
        local steps=$(($(steps_in model) + 21))
        train 0 three.svm --resume model -o model --steps $steps --history curve.csv --json
        satisfies ".steps == $steps and .optimizer == \"adam\" and .batch_size == 5"
        train 0 "${steady[@]}" --steps $steps -o unbroken --history unbroken.csv
        cmp model unbroken
        same_but_for_seconds curve.csv unbroken.csv
        tail -n +2 curve.csv | sort -c -s -g -t, -k4,4
    done
}

test_other_commands_remark_on_an_unfinished_model() {
    "$program" train --device cpu "${endless[@]}" -o model --history curve.csv 2>err &
    await has_begun
    ends_with TERM $! 143
    train 0 "${steady[@]}" --steps 3 -o finished
    for command in 'predict three.svm' 'eval three.svm' 'export --format=csv'; do
        mbopt 0 "${command% *}" model "${command#* }"
        contains err "a checkpoint, from step $(steps_in model) "
        mbopt 0 "${command% *}" finished "${command#* }"
        holds err ''
    done
}

test_without_a_model_file_a_signal_saves_nothing() {
    "$program" train --device cpu "${endless[@]}" --history curve.csv 2>err &
    await has_begun
    ends_with TERM $! 143
    contains err 'nothing was saved'
    absent curve.csv
}

test_a_finished_model_is_set_aside_for_an_unfinished_one() {
    train 0 two.svm -o model
    cp model finished
    echo taken >model.earlier
    "$program" train --device cpu "${endless[@]}" -o model --history curve.csv --quiet 2>err &
    await has_begun
    ends_with INT $! 130
    contains err "kept as $(pwd -P)/model.earlier2"
    cmp finished model.earlier2
    holds model.earlier taken
}

test_checkpoints_leave_no_trace_once_the_run_has_ended() {
    train 0 "${steady[@]}" --epochs 4 -o plain
    train 0 two.svm -o model
    train 0 "${steady[@]}" --epochs 4 -o model --checkpoint-every 1epoch
    cmp plain model
    local diverging=(values.svm --loss squared --optimizer sgd --lr 1000 --epochs 50)
    train 3 "${diverging[@]}" -o model --checkpoint-every 2steps
    cmp plain model
    train 3 "${diverging[@]}" -o new --checkpoint-every 2steps
    absent new
    absent model.earlier
}

test_a_checkpoint_that_cannot_be_written_does_not_end_the_run() {
    train 0 two.svm -o model
    cp model finished
    ulimit -f 1
    train 1 "${steady[@]}" --epochs 4 -o model --checkpoint-every 1step
    (($(grep -c 'File too large; training goes on' err) == 1)) || fail "not one warning"
    cmp model finished
    absent model.earlier
}

test_held_out_rows_and_storage_come_from_the_model() {
    local flags=("${steady[@]}" --validation-fraction 0.3 --validation-seed 4 --patience 50
        --storage sparse --class-weight balanced)
    train 0 "${flags[@]}" --steps 11 -o model
    train 0 "${flags[@]}" --epochs 9 -o unbroken
    train 0 three.svm --resume model --epochs 9 -o resumed
    cmp resumed unbroken
    train 0 "${flags[@]}" --resume model --epochs 9 -o resumed
    cmp resumed unbroken
    refuses '--validation-fraction 0.3 --validation-seed 4' train three.svm --resume model \
        --validation-seed 5
}

test_the_columns_of_a_table_come_from_the_model() {
    printf '%s\n' id,kind,colour,size,ward 1,a,red,0.1,7 2,b,blue,,8 3,a,red,0.7,7 4,b,green,1.3,9 \
        5,a,blue,0.2,8 >table.csv
    local flags=(table.csv --label-column kind --ignore-columns id --text-columns ward --lr 0.1)
    train 0 "${flags[@]}" --steps 3 -o model
    train 0 "${flags[@]}" --steps 9 -o unbroken
    train 0 table.csv --resume model --steps 9 -o resumed
    cmp resumed unbroken
    train 0 "${flags[@]}" --resume model --steps 9 -o resumed
    cmp resumed unbroken
    local resume=(train table.csv --resume model)
    refuses "--text-columns names 'size', but the model reads it as numbers" "${resume[@]}" \
        --text-columns ward,size
    refuses "names 'id', but the model leaves it out" "${resume[@]}" --text-columns 1
    refuses "--ignore-columns names 'ward', but the model reads it as text" "${resume[@]}" \
        --ignore-columns ward
    refuses "--label-column names 'size'" "${resume[@]}" --label-column size
    sed -i s/green/red/ table.csv
    train 1 table.csv --resume model
    contains err 'its feature values differ'
}

test_auto_goes_on_to_a_tighter_tolerance() {
    train 0 three.svm --tol 0.3 -o model --json
    local loose
    loose=$(jq .objective out)
    train 0 three.svm --resume model --tol 1e-4 --json
    contains err 'empty memory'
    satisfies ".converged and .gap <= 1e-4 and .objective < $loose"
}

test_a_longer_run_of_auto_loses_no_ground() {
    train 0 two.svm --loss hinge --l2 1e-6 --epochs 300 -o model --json
    local before
    before=$(jq .objective out)
    train 0 two.svm --resume model --epochs 306 --json
    satisfies ".epochs == 306 and .objective < 1.001 * $before"
}

test_a_rate_that_was_derived_from_the_length_stays() {
    train 0 two.svm --optimizer rmsprop --schedule constant --steps 5000 -o model --json
    local rate
    rate=$(jq .lr out)
    train 0 two.svm --resume model --steps 20000 --json
    satisfies ".lr == $rate"
    contains err 'the rate stays'
}

test_what_does_not_fit_the_run_is_refused() {
    train 0 "${steady[@]}" --loss hinge --epochs 2 -o model
    cp model before
    refuses '--loss hinge, and cannot go on with --loss logistic' train three.svm --resume model \
        -o model --loss logistic
    refuses 'would overwrite the input model' train three.svm --resume model --history model
    echo notes >curve.csv
    refuses 'cannot add to curve.csv' train three.svm --resume model --history curve.csv
    holds curve.csv notes
    sed '30s/ 2:[^ ]*/ 2:0.125/' three.svm >other.svm
    train 1 other.svm --resume model -o model
    contains err 'other.svm is not the data that the run began on: its feature values differ'
    cmp model before
    train 1 three.svm --resume "$fixtures/models/format-1.safetensors"
    contains err 'no state to resume from'
    for interval in 10 0s -1m 5days; do
        refuses 'a number and its unit' train two.svm -o model --checkpoint-every="$interval"
    done
    refuses 'needs -o MODEL' train two.svm --checkpoint-every 1s
}

# Every release must resume this file. It is the first conformance case, on sparse rows, as of step
# 9 of 24; PyTorch puts the objective at the end at 0.55257865.
test_a_format_1_run_still_resumes() {
    train 0 two.svm --resume "$fixtures/models/format-1-resumable.safetensors" --epochs 4 --json
    satisfies '.steps == 24 and (.objective - 0.55257865 | fabs) < 1e-6'
}

is_rewritten() {
    [[ -e model && $(stat -c %y model) != "$1" ]]
}

# With a checkpoint at every step of a wide model, nearly all the time goes into writing them.
test_kills_while_checkpointing_lose_nothing() {
    local kills=${MBOPT_KILLS:-10} torn=0 from=() stamp='' kill
    echo '1 20000:1' >>three.svm
    RANDOM=1
    for ((kill = 0; kill < kills; kill++)); do
        "$program" train --device cpu --threads 1 "${endless[@]}" "${from[@]}" -o model \
            --history curve.csv --checkpoint-every 1step 2>err &
        await is_rewritten "$stamp"
        sleep "0.0$((RANDOM % 3))$((RANDOM % 10))$((RANDOM % 10))"
        ends_with KILL $! 137 2>/dev/null
        mbopt 0 eval model three.svm
        compgen -G '.mbopt-*' >/dev/null && torn=$((torn + 1))
        rm -f .mbopt-*
        from=(--resume model) stamp=$(stat -c %y model)
    done
    echo "$kills kills, $torn of them within a write"
    local steps=$(($(steps_in model) + 1))
    train 0 three.svm --threads 1 --resume model --steps $steps -o model --history curve.csv
    train 0 "${steady[@]}" --threads 1 --steps $steps -o unbroken --history unbroken.csv
    cmp model unbroken
    same_but_for_seconds curve.csv unbroken.csv
}

test_a_run_on_bf16_rows_resumes_on_them() {
    local flags=(values.svm --loss squared --optimizer adam --lr 0.1 --batch-size 5 --sampling blocks)
    train 0 "${flags[@]}" --element bf16 --steps 20 -o whole
    train 0 "${flags[@]}" --element bf16 --steps 9 -o part
    train 0 values.svm --resume part --steps 20 -o rest --json
    satisfies '.element == "bf16"'
    [[ $(tensor whole weights) == "$(tensor rest weights)" ]] || fail "the weights differ"
    train 1 values.svm --resume part --element float32
    contains err 'began with --element bf16'
}

run_tests
