#!/usr/bin/env bash
# mbopt sweep: its flags, its files and its answer.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/harness.sh"

# shellcheck disable=SC2054 # the commas belong to the flags
small=(--batch-size 4,full --lr 0.03,0.3 --seeds 2 --steps 60 --l2 0.01)

sweep() {
    mbopt "$1" sweep --device cpu "${@:2}"
}

# column NAME FILE: its distinct values, in order of appearance, on one line.
column() {
    awk -F, -v name="$1" 'NR == 1 { while ($++at != name); next } !seen[$at]++ { print $at }' "$2" |
        paste -sd ' '
}

# column_is NAME VALUES: in dir/runs.csv.
column_is() {
    column "$1" dir/runs.csv >cells
    holds cells "$2"
}

page_is_sound() {
    contains dir/report.html '</html>'
    iconv -f UTF-8 -t UTF-8 dir/report.html >/dev/null || fail "the page is not UTF-8"
    ! grep -E '<script|src=|href=|url\(|@import' dir/report.html || fail "the page is not alone"
    ! grep -E '[^a-z](nan|inf)[^a-z]|\(null\)' dir/report.html out || fail "a figure is no number"
}

earlier_sweep() {
    mkdir dir
    echo earlier | tee dir/runs.csv dir/curves.csv >dir/report.html
}

earlier_sweep_is_whole() {
    cat dir/* >all
    holds all $'earlier\nearlier\nearlier'
}

test_every_row_is_a_run_that_train_repeats() {
    sweep 0 three.svm -o dir --optimizer 'sgd, adam' --batch-size ' 5 ,full' --steps 30 --seed 7 \
        --lr 0.12345678901234566 --l2 0,1e-3 --sampling shuffle,replace --seeds 2 --beta1 0.5 --json
    satisfies '.runs == 32 and (.series | length) == 8 and .train_seconds > 0 and .rows == 37'
    column_is batch_size '5 37 full'
    column_is lr 0.12345678901234566
    column_is seed '7 8'
    local rows=0 rule size lr l2 sampling seed objective steps
    while IFS=, read -r rule size lr l2 sampling seed _ objective _ _ steps _; do
        train 0 three.svm --optimizer "$rule" --batch-size "$size" --lr "$lr" --l2 "$l2" \
            --sampling "$sampling" --seed "$seed" --steps "$steps" --beta1 0.5 --json
        satisfies ".objective / $objective - 1 | fabs < 1e-4"
        rows=$((rows + 1))
    done < <(tail -n +2 dir/runs.csv)
    ((rows == 32)) || fail "$rows rows"
}

test_the_files_have_their_columns() {
    sweep 0 two.svm -o deep/er/ "${small[@]}" --exact-curves --quiet
    holds out ''
    mv deep/er dir
    local key=optimizer,batch_size,lr,l2,sampling,seed
    head -qn 1 dir/runs.csv dir/curves.csv >headers
    local outcome=status,objective,steps_to_target,epochs_to_target
    holds headers "$key,$outcome,steps,epochs,drop_last,target
$key,step,epoch,objective,exact"
    column_is optimizer adam
    [[ $(column exact dir/curves.csv) == true ]] || fail "a point was estimated"
    # Every curve starts at zero weights, where the logistic loss is log 2.
    [[ $(grep -c ',0,0,0\.693147' dir/curves.csv) == 8 ]] || fail "not 8 curves from log 2"
}

test_the_default_sweep_gives_the_answer_first() {
    sweep 0 two.svm -o dir
    grep -q '^Use batch size' <(head -n 1 out) || fail "no answer on the first line"
    for text in '  mbopt train two.svm ' 'critical batch size' 'noise scale' 'dir/report.html'; do
        contains out "$text"
    done
    (($(grep -v 'mbopt train' out | wc -L) <= 100)) || fail "a line is too long"
    contains dir/report.html "$(head -n 1 out | sed 's/\.$//')"
    column_is seed '0 1 2 3 4'
    page_is_sound
}

# reaches_target SHELL: runs the command in the JSON in `out`.
reaches_target() {
    local command target
    command=$(jq -r .command out) target=$(jq .target out)
    [[ $command != *[[:cntrl:]]* ]] || fail "the command holds a control character"
    PATH=$(dirname "$program"):$PATH "$1" -c "$command --json" >out 2>err || fail "$command failed"
    satisfies ".objective <= $target"
}

test_the_command_reaches_the_target_whatever_the_file_is_called() {
    # shellcheck disable=SC2016 # none of it may be expanded
    local names=('-n $(touch ran) `touch ran`; *' "it's \"é\" \\n ~!")
    for name in "${names[@]}" $'a\e[2J\nb%s\xff\'\\' $'end\n'; do
        cp two.svm "./$name"
        for shell in bash sh; do
            [[ $shell == bash || $name != *$'\n' ]] || continue
            sweep 0 -o dir "${small[@]}" --json -- "$name"
            reaches_target "$shell"
        done
    done
    absent ran
}

test_the_command_keeps_the_other_flags() {
    local inputs=$fixtures/inputs
    sweep 0 "$inputs/clean-x.npy" --labels "$inputs/clean-y.npy" -o dir --batch-size 4,8 -C 0.1 \
        --loss squared-hinge --no-intercept --optimizer nesterov --sampling subset --seed 3 \
        --storage dense --json
    for text in --labels '--loss squared-hinge' --no-intercept '--optimizer nesterov' \
        '--sampling subset' '--device cpu' '--storage dense'; do
        satisfies ".command | contains(\" $text\")"
    done
    satisfies '.command | contains(" -C ") != contains(" --l2 ")'
    reaches_target sh
}

test_the_command_reaches_the_target_under_a_schedule() {
    for schedule in linear step; do
        sweep 0 two.svm -o dir "${small[@]}" --schedule "$schedule" --json
        reaches_target sh
    done
}

test_each_penalty_has_an_answer_from_its_fastest_series() {
    sweep 0 two.svm -o dir "${small[@]}" --l2 0.01,0.1 --optimizer sgd,adam
    [[ $(grep -c 'mbopt train' out) == 2 ]] || fail "not two commands"
    page_is_sound
    sweep 0 two.svm -o dir "${small[@]}" --l2 0.01,0.1 --optimizer sgd,adam --json
    satisfies '.series | .[0].target == .[1].target and .[0].target != .[2].target'
    satisfies '.command == (.series[:2] | map(select(.recommended))
        | min_by([.batches[].seconds_to_target.median | numbers] | min).recommended.command)'
}

# repeats_validation: runs the chosen command in the JSON in `out`.
repeats_validation() {
    local command loss
    command=$(jq -r .validated.command out) loss=$(jq .validated.validation_loss out)
    PATH=$(dirname "$program"):$PATH sh -c "$command --json" >out 2>err || fail "$command failed"
    satisfies ".validation_loss / $loss - 1 | fabs < 1e-4"
}

# So few rows are separable: with no penalty they have no optimum, and a run may end anywhere. These
# penalties each have one, and the best validation loss is about half of the next.
test_validation_picks_the_penalty() {
    local flags=(two.svm -o dir --l2 '1e-6,0.01,1,10' --validation-fraction 0.3 --validation-seed 4)
    sweep 0 "${flags[@]}" --json
    column_is optimizer auto
    local best
    best=$(tail -n +2 dir/runs.csv | sort -t, -gk15,15 | awk -F, 'NR == 1 { print $4 }')
    satisfies ".runs == 4 and .rows == 26 and .validation_rows == 11 and .validated.l2 == $best"
    satisfies '.command == .validated.command and .penalty_at_edge == false'
    repeats_validation
    sweep 0 "${flags[@]}" --storage sparse
    [[ $(head -n 1 out) == "Use --l2 $best." ]] || fail "no answer on the first line"
    contains dir/report.html "Use --l2 $best"
    contains dir/report.html 'validation loss against l2'
    contains dir/runs.csv target,validation_loss,validation_accuracy
    page_is_sound
}

test_a_penalty_at_the_edge_is_pointed_out() {
    sweep 0 values.svm -o dir --loss squared --l2 1,10 --validation values.svm
    contains out 'at the edge of the penalties tried, so a smaller one'
    contains dir/report.html 'at the edge of the penalties tried'
    contains dir/runs.csv validation_rmse
    sweep 0 values.svm -o dir --loss squared --l2 0,10 --validation values.svm --json
    satisfies '.validated.l2 == 0 and .penalty_at_edge == false'
    page_is_sound
}

test_penalties_without_validation_say_what_to_add() {
    sweep 0 two.svm -o dir --l2 0.01,0.1
    contains out --validation-fraction
    page_is_sound
}

test_any_grid_has_a_best_setting_in_validation() {
    sweep 0 two.svm -o dir "${small[@]}" --validation-fraction 0.3 --seed 5
    grep -q '^Use batch size' <(head -n 1 out) || fail "no answer on the first line"
    contains out 'Best in validation: batch size'
    contains dir/report.html 'Best in validation'
    sweep 0 two.svm -o dir "${small[@]}" --validation-fraction 0.3 --seed 5 --l2 0.01,1 --json
    page_is_sound
    repeats_validation
    sweep 0 values.svm -o dir --loss squared --optimizer sgd --lr 1e6 --steps 50 --l2 0,1 \
        --validation values.svm
    contains out 'No penalty to recommend'
    column_is validation_loss ''
    page_is_sound
}

test_a_file_name_stays_text() {
    local name=$'<script>&"\e[2J\xff\xc2\x9b.svm'
    cp two.svm "$name"
    sweep 0 "$name" -o "$name.dir" "${small[@]}"
    mv "$name.dir" dir
    contains dir/report.html '&#60;script&#62;&#38;&#34;&#xfffd;[2J&#xfffd;'
    page_is_sound
    ! grep -q $'[\e\xff\x9b]' out dir/* || fail "raw bytes got through"
    ! grep -q script dir/*.csv || fail "the name is in a CSV file"
}

test_diverged_runs_are_results() {
    sweep 0 values.svm -o dir --loss squared --optimizer sgd --batch-size 4,8 --lr 1e6,1e7 \
        --steps 50 --json
    satisfies '.runs == 20 and .diverged == 20 and .command == null'
    satisfies '.series[0] | .recommended == null and .critical_batch_size == null'
    column_is status diverged
    column_is steps_to_target ''
    ! grep -E 'nan|inf' dir/*.csv || fail "a cell is not finite"
    page_is_sound
}

test_a_target_that_is_never_met_or_met_at_once() {
    sweep 0 two.svm -o dir "${small[@]}" --target 0
    contains out 'No batch size to recommend'
    contains out 'not reached in 60 steps'
    column_is steps_to_target ''
    page_is_sound
    sweep 0 two.svm -o dir "${small[@]}" --target 5
    column_is steps_to_target 0
    page_is_sound
}

test_an_objective_of_zero() {
    printf '0 1:1\n0 1:2\n0 1:3\n' >flat.svm
    sweep 0 flat.svm -o dir --loss squared
    page_is_sound
}

# interrupted SIGNAL STATUS FLAG...: after a second, timeout signals the program, and then its group.
interrupted() {
    local status=0
    timeout --preserve-status -s "$1" 1 "$program" sweep --device cpu "${@:3}" >out 2>err ||
        status=$?
    ((status == $2)) || fail "SIG$1 gave status $status, not $2"
}

test_a_signal_keeps_what_has_finished() {
    interrupted INT 130 two.svm -o dir --batch-size 1 --lr 0.01 --seeds 10000 --steps 50000 \
        --target 0.3 --threads 1 --memory 0.001 --json
    satisfies ".stopped and .unfinished_runs > 0 and .runs == $(($(wc -l <dir/runs.csv) - 1))"
    contains err 'that finished, of 10,000'
    contains dir/report.html 'stopped early'
    page_is_sound
}

test_a_signal_before_any_run_has_finished_writes_nothing() {
    earlier_sweep
    interrupted TERM 143 two.svm -o dir --batch-size 1 --lr 0.01 --seeds 1 --steps 1e10
    contains err 'nothing was written'
    earlier_sweep_is_whole
}

test_the_progress_bar_counts_runs() {
    TERM=xterm SHELL=/bin/sh script -qc "stty cols 80; timeout --foreground 1 '$program' sweep \
        two.svm -o dir --device cpu --batch-size 1 --lr 0.01 --steps 1e10" /dev/null </dev/null >out
    contains out '.] 0 of 5 runs'
    absent dir
}

test_a_failure_leaves_no_new_folder() {
    mkdir old
    sweep 1 absent.svm -o old/new/er
    mkfifo rows
    "$program" sweep rows -o old/new/er &
    exec 3>rows # returns once the program has opened the other end
    ends_with TERM $! 143
    rmdir old || fail "the old folder is gone, or not empty"
}

test_the_folder_is_checked_before_the_data_is_read() {
    sweep 1 absent.svm -o two.svm/dir
    contains err 'cannot make the folder two.svm/dir: Not a directory'
    sweep 1 absent.svm -o two.svm
    contains err 'cannot write two.svm/runs.csv'
    mkdir -p dir/report.html
    sweep 1 absent.svm -o dir
    contains err 'cannot write dir/report.html: Is a directory'
    ln two.svm dir/curves.csv
    sweep 2 two.svm -o dir
    contains err 'would overwrite the input two.svm'
}

# A limit on the size of files stands in for a full disk. Only the last file is over it.
test_a_full_disk_leaves_an_earlier_sweep_whole() {
    earlier_sweep
    ulimit -f 4
    sweep 1 two.svm -o dir --batch-size 4 --lr 0.1 --seeds 1 --steps 5
    contains err 'cannot write dir/report.html: File too large'
    earlier_sweep_is_whole
}

test_bad_usage_is_found_before_anything_is_made() {
    local start=(sweep absent.svm -o dir)
    refuses 'needs -o DIR' sweep absent.svm
    refuses "unrecognized option '--history'" "${start[@]}" --history file
    for list in '' '1,' ',1' '1, ,2'; do
        refuses '--lr has an empty item' "${start[@]}" --lr "$list"
    done
    refuses "not 'lbfgs'" "${start[@]}" --optimizer adam,lbfgs
    refuses "not '0'" "${start[@]}" --batch-size 8,0
    refuses "'auto' only alone" "${start[@]}" --lr 1,auto
    refuses 'twice' "${start[@]}" --lr 0.1,1e-1
    refuses '--l2 and -C' "${start[@]}" --l2 0,1 -C 1
    for flag in --seeds={0,1.5,x,1e10} --target={-1,nan,} --memory={0,1GB}; do
        refuses "${flag%=*} takes" "${start[@]}" "$flag"
    done
    absent dir
}

test_an_absurd_grid_is_refused_with_its_size() {
    refuses 'runs' sweep absent.svm -o dir --batch-size "$(seq -s, 1000)" --lr "$(seq -s, 1000)" \
        --seeds 1000
    grep -qE '1000000000|1e\+09' err || fail "the message lacks the size"
    absent dir
}

test_auto_alone_means_no_list() {
    sweep 0 two.svm -o dir --seeds 1 --steps 20
    sweep 0 two.svm -o same --seeds 1 --steps 20 --batch-size auto --lr auto --l2 auto
    cmp dir/runs.csv same/runs.csv
}

test_the_help_gives_the_defaults_of_a_sweep() {
    mbopt 0 sweep --help
    tr -s ' \n' ' ' <out >joined
    for text in 'adam (default)' 'from 1 to full' '--lr=X,...' 'logistic (default)'; do
        contains joined "$text"
    done
    ! grep -q '128' joined || fail "the help has train's batch size"
}

run_tests
