#!/usr/bin/env bash
# Usage: ranks.sh PROGRAM MPIRUN SKIP_STATUS DEVICE
# `mbopt train` and `mbopt sweep` under mpirun.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../cli/harness.sh"
mpirun=$2 where=(--device "$4")
[[ $4 == cpu ]] || require_card "$3"

# job STATUS RANKS ARGUMENT...: as `train`.
job() {
    local status=0
    "$mpirun" -n "$2" "$program" train "${where[@]}" "${@:3}" >out 2>err </dev/null || status=$?
    ((status == $1)) || fail "$2 ranks with ${*:3} gave status $status, not $1"
}

alike() {
    local name
    for name in weights intercept; do
        jq -en --argjson a "$(tensor "$1" $name)" --argjson b "$(tensor "$2" $name)" '
            ($a | length) == ($b | length) and
            ([$a, $b] | transpose | all((.[0] - .[1] | fabs) <= 2e-4 + 1e-3 * (.[0] | fabs)))' \
            >/dev/null || fail "$1 and $2 differ in their $name"
    done
    [[ $(header "$1" | jq -c '.__metadata__ | [.classes, .index_base, .feature_names]') == \
        "$(header "$2" | jq -c '.__metadata__ | [.classes, .index_base, .feature_names]')" ]] ||
        fail "$1 and $2 differ in their classes or features"
}

said_once() {
    (($(grep -cF -- "$1" err) == 1)) || fail "'$1' was not said once"
}

# Sorted by class. Only the last rows have index 0, and only the first the highest.
write_sorted_rows() {
    awk 'BEGIN { for (i = 0; i < 90; i++)
        print int(i / 30), (i > 85 ? "0:2" : ""), 1 + i % 7 ":" i % 5 + int(i / 30) + 1, (i < 3 ? "40:1" : "") }' >rows
}

test_ranks_agree_on_classes_and_the_index_base() {
    write_sorted_rows
    local storage
    for storage in dense sparse; do
        mbopt 0 train "${where[@]}" rows --storage $storage -o alone # auto's path depends on the device
        job 0 3 rows --storage $storage -o shared --json --history curve.csv
        satisfies '.ranks == 3 and .rows == 90 and .features == 41 and .classes == 3 and .converged'
        said_once 'chose adam'
        alike alone shared
        contains curve.csv 'epoch,step,objective'
    done
}

test_ranks_agree_on_categories_and_means() {
    awk 'BEGIN { print "town,age,label"
        for (i = 0; i < 80; i++) print "t" int(i / 15) "," (i % 9 ? 20 + i : "") "," (i % 3 ? "no" : "yes") }' >rows.csv
    local flags=(--optimizer adam --batch-size 16 --epochs 3 --validation-fraction 0.25 --json)
    train 0 rows.csv "${flags[@]}" -o alone
    local loss
    loss=$(jq .validation_loss out)
    job 0 2 rows.csv "${flags[@]}" -o shared
    satisfies ".rows == 60 and .validation_rows == 20 and (.validation_loss - $loss | fabs) < 1e-5"
    alike alone shared
}

# Arrays are the one format of which a rank never looks at the others' rows.
test_bad_data_on_one_rank_ends_all_with_its_message() {
    {
        printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '<f4', 'fortran_order': False, 'shape': (6, 1), }"
        printf '\x00\x00\x80\x3f%.0s' 1 2 3 4 5
        printf '\x00\x00\xc0\x7f'
    } >x.npy
    printf '%s\n' 0 1 0 1 0 1 >labels
    job 1 3 x.npy --labels labels -o model
    said_once 'rank 2: x.npy: row 6, column 1'
    absent model
}

test_the_first_ranks_refusal_ends_all() {
    job 2 2 three.svm -o three.svm
    said_once 'would overwrite the input'
}

test_ranks_with_different_files_are_refused() {
    write_sorted_rows
    sed 1d rows >fewer
    local status=0
    "$mpirun" -n 1 "$program" train rows : -n 1 "$program" train fewer >out 2>err || status=$?
    ((status == 1)) || fail "status $status"
    said_once 'give every rank the same file'
}

test_the_first_rank_reports_a_sweep_that_all_have_run() {
    local flags=(sweep "${where[@]}" three.svm --batch-size '4,16' --lr '0.03,0.3' --steps 20 --json)
    mbopt 0 "${flags[@]}" -o alone
    "$mpirun" -n 1 "$program" "${flags[@]}" -o first : -n 2 "$program" "${flags[@]}" -o others \
        >out 2>err </dev/null || fail "status $?"
    satisfies '.runs == 20 and (.worker_runs | length == 3 and all(. > 0))'
    absent others
    diff <(cut -d, -f1-7,9- alone/runs.csv) <(cut -d, -f1-7,9- first/runs.csv)
}

test_alone_keeps_processes_apart() {
    job 0 2 three.svm --steps 2 --alone --json
    jq -es 'length == 2 and all(.ranks == 1)' out >/dev/null || fail "not two runs"
}

# start_long_job ARGUMENT...: returns once there is a checkpoint. Sets `launcher` and `last_rank`.
start_long_job() {
    # shellcheck disable=SC2016 # each rank's own shell expands these
    "$mpirun" -n 3 bash -c 'echo $$ >"pid${OMPI_COMM_WORLD_RANK-$PMI_RANK}"; exec "$@"' - \
        "$program" train "${where[@]}" "$@" --steps 1e9 --checkpoint-every 20steps -o model \
        >out 2>err </dev/null &
    launcher=$!
    until [[ -e model ]]; do
        kill -0 $launcher || fail "the job ended early"
        sleep 0.05
    done
    last_rank=$(<pid2)
}

test_a_rank_that_dies_ends_the_job_and_any_ranks_resume_it() {
    local flags=(three.svm --optimizer momentum --lr 0.01 --batch-size 7) steps ranks
    start_long_job "${flags[@]}"
    kill -KILL "$last_rank"
    wait $launcher && fail "the job did not fail"
    rm -f .mbopt-*
    steps=$(($(steps_in model) + 30))
    train 0 "${flags[@]}" --steps $steps -o unbroken
    for ranks in 1 2; do
        job 0 $ranks three.svm --resume model --steps $steps -o resumed
        alike unbroken resumed
    done
}

test_a_signal_to_one_rank_saves_the_run() {
    start_long_job three.svm --optimizer sgd --lr 0.01 --batch-size 7
    kill -TERM "$last_rank"
    local status=0
    wait $launcher || status=$?
    ((status == 143)) || fail "status $status"
    said_once 'stopped by a signal to another rank; the run is saved'
}

run_tests
