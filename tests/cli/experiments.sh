#!/usr/bin/env bash
# The claims of docs/experiments.md, checked on the page's own commands. The expected values are
# worked out from the problem's constants, which the page gives.
# shellcheck source-path=SCRIPTDIR disable=SC2016 # the quoted variables are jq's
source "$(dirname "$0")/harness.sh"
source "$(dirname "$0")/../../docs/experiments/measure.sh"

# experiment NAME: leaves its table in `out`, as a JSON array of rows.
experiment() {
    measure "$1" "$program" --device cpu --threads 1
    jq -cRn '[inputs | select(. != "") | split(" ") | map(tonumber? // .)]' "$1.txt" >out
    satisfies 'length > 0'
}

# shows FILTER: as `satisfies`, with some words for tables.
shows() {
    satisfies '
        def rows($name): map(select(.[0] == $name)[1:]) | if . == [] then error($name) else . end;
        def at($x): map(select(.[0] == $x))[0][-1] // error("no row for \($x)");
        def near($value; $part): . / $value - 1 | fabs < $part;
        def ratios: [range(1; length) as $i | .[$i] / .[$i - 1]];
        def descent_gap($rate; $steps):
            [range(1; 10) | 1 / (. * .) | . / 2 * pow(1 - $rate * .; 2 * $steps)] | add;
        '"$1"
}

test_the_page_has_the_pictures_that_are_tested_here() {
    experiment_names | paste -sd ' ' >names
    holds names 'race spread variance uphill limit bounds rules decay news words'
    for name in $(<names); do
        contains "${page%.md}/$name.svg" '</svg>'
    done
}

test_the_constants_are_those_of_the_data() {
    experiment limit
    jq -cRn '[inputs | split(" ") | map(split(":")[-1] | tonumber) | {y: .[0], x: .[1:]}]' \
        signs.svm >out
    local mean='def mean(f): map(f) | add / length;'
    shows 'length == 1024 and all(.x | map(. * .) | add | near(1.540; 1e-3))'
    shows "$mean"' mean(pow((.x | add) - .y; 2) / 2) | near(1 / 8; 1e-6)'
    # At zero a row's gradient is -y x, and the full gradient has -1/j^2 for weight j.
    shows "$mean"' map(.y * ([range(9) as $j | .x[$j] / pow($j + 1; 2)] | add))
        | mean(. * .) - pow(mean(.); 2) | near(0.983; 1e-3)'
}

test_stochastic_gradient_wins_per_epoch_at_first_and_loses_per_step() {
    experiment race
    shows 'rows(1) as $noisy | rows("full") | map(.[1] as $epoch
        | {$epoch, lead: (.[2] / ($noisy | map(select(.[1] <= $epoch))[-1][2]))})
        | all(.[] | select(.epoch <= 10); .lead > 5)
          and all(.[] | select(.epoch >= 100); .lead < 1) and .[-1].epoch == 256'
    shows 'rows(1) as $noisy | rows("full")[:-1] | all(.[0] as $step | .[2] < ($noisy | at($step)))'
}

test_runs_spread_less_as_the_batch_grows() {
    experiment spread
    shows '[rows(1, 16, 256) | map(select(.[1] == 60)[2]) | (add / 30) as $mean
        | map(pow(. - $mean; 2)) | add | sqrt] | ratios | all(. > 0 and . < 1 / 3)'
}

# A variance from 1,000 seeds has a standard error of about 4.5%.
test_the_variance_falls_as_one_over_b_and_to_zero_without_replacement() {
    experiment variance
    shows 'rows("replace") | .[-1][0] == 1024 and all(.[0] * .[1] | near(0.983; 0.15))'
    shows 'rows("subset")[:-1] | all(.[0] * .[1] * 1023 / (1024 - .[0]) | near(0.983; 0.15))'
    shows 'rows("subset") | at(1024) == 0'
}

test_a_stochastic_step_can_raise_the_objective() {
    experiment uphill
    shows 'rows(1) | group_by(.[0]) | length == 3 and all(any(.[3] > 0.01) and .[11][2] < .[0][2])'
    shows 'rows("full") | map(select(.[1] > 0)) | length == 33 and all(.[3] < 0)'
}

test_a_rate_above_two_over_l_diverges() {
    experiment limit
    shows 'all(descent_gap(.[0]; .[1]) as $gap | .[2] | near($gap; 1e-2))'
    shows '[rows(1, 1.9, 2, 2.1) | at(100)]
        | .[0] < 0.01 and .[1] < 0.01 and (.[2] | near(0.5; 0.01)) and .[3] > 1e7'
    cut -d, -f3,7 limit/runs.csv | paste -sd ' ' >statuses
    holds statuses 'lr,status 1,ok 1.9,ok 2,ok 2.1,diverged'
}

test_the_bounds_hold() {
    experiment bounds
    shows 'rows("full") | all(.[1] <= 4.5 / .[0]) and 64 * at(64) < 10 * at(10)'
    shows 'rows(1) | length == 5 and all(.[1] / (3.79 / (.[0] | sqrt)) | near(1 / 4; 0.3))'
}

test_each_rule_has_a_best_rate_of_its_own() {
    experiment rules
    local best='map(select(.[2] == 300 and .[4] == 1))'
    shows "$best"' | map(.[1]) | length == 5 and min > 0.002 and max < 1 and max / min == 50'
    shows "$best"' | sort_by(.[3]) | .[4][3] < 10 * .[0][3]
        and (.[:3] | map(.[0]) | sort) == ["adagrad", "adam", "rmsprop"]'
}

# At the optimum the first weight's gradient has a root mean square of (1/2) / sqrt(4).
test_the_rate_of_adagrad_dies_away_and_that_of_rmsprop_does_not() {
    experiment decay
    shows 'rows("adagrad") | (map(.[1]) | ratios | all(. < 1))
        and (.[-3:] | all(.[1] * (.[0] | sqrt) | near(0.1 / 0.25; 0.15)))'
    shows 'rows("rmsprop")[-5:] | all(.[1] | near(0.1 / 0.25; 0.5))'
}

# Three rows stand in for 20 Newsgroups. Word 1 is in all of them, and words 2 and 3 in one each.
use_tiny_newsgroups() {
    newsgroups=$PWD/tiny
    mkdir tiny
    printf '%s\n' '1 1:4 2:1' '2 1:4 3:1' '3 1:4' | xz | tee tiny/20news-bydate.t.xz \
        >tiny/20news-bydate.xz
}

test_each_rule_and_scaling_has_its_lowest_run_marked() {
    use_tiny_newsgroups
    experiment news
    shows 'map(select(.[3] == 0)) | length == 36 and all(.[4] | near(3 | log; 1e-6))'
    shows 'map(select(.[3] == 10)) | group_by(.[:2])
        | length == 4 and all(map(select(.[6] == 1)) == [min_by(.[4])])'
}

test_words_are_grouped_by_the_rows_that_have_them() {
    use_tiny_newsgroups
    experiment words
    shows 'map(.[:3]) == [["none", 1, 2], ["none", 2, 1], ["range", 1, 2], ["range", 2, 1]]'
    # Each class has a row of four: the three words, and the intercept.
    shows "$(tensor words/none.safetensors squares)"' as $r
        | def rate(places): [$r[places] | 0.05 / sqrt | log] | add / length | exp;
        rows("none") | (at(1) | near(rate(1, 2, 5, 6, 9, 10); 1e-4))
            and (at(2) | near(rate(0, 4, 8); 1e-4))'
}

# These two take a minute. Their figures were measured, and keep the page true.
if [[ -n $newsgroups ]]; then
    test_adagrad_leads_on_raw_counts_at_first_and_stochastic_gradient_catches_up() {
        experiment news
        local runs='def runs($scale; $rule): rows($scale) | rows($rule);
            def best($scale; $rule): runs($scale; $rule) | map(select(.[4] == 1));'
        shows "$runs"' [best("none", "range"; "sgd"), best("none", "range"; "adagrad")]
            | map(.[0][0]) == [0.005, 0.1, 0.05, 0.2]'
        shows "$runs"' best("none"; "sgd") as $sgd | best("none"; "adagrad")
            | $sgd[1][2] > $sgd[0][2] and .[1][2] < 0.5 and .[1][3] > 0.75
              and (.[10][2] | near($sgd[10][2]; 0.1))'
        shows "$runs"' [runs("none"; "sgd", "adagrad") | map(select(.[1] == 10))
            | (map(.[2]) | min) as $least | map(select(.[2] < 2 * $least)[0]) | [min, max]]
            == [[0.002, 0.01], [0.01, 0.2]]'
        shows "$runs"' [best("range"; "sgd", "adagrad")[1:]] | transpose
            | all(.[0][2] < .[1][2]) and (map(.[1][3] - .[0][3]) | add / 10 | near(0.01; 0.5))'
        shows 'map(select(.[3] == 10)) | max_by(.[5])
            | .[:3] == ["none", "adagrad", 0.01] and (.[5] | near(0.822; 0.005))'
    }

    test_adagrad_gives_rare_words_higher_rates() {
        experiment words
        shows 'rows("none") | .[0][1] == 70832 and (map(.[1]) | add) == 126480'
        shows '[rows("none", "range") | map(.[2]) | max / min]
            | (.[0] | near(2000; 0.2)) and .[1] > 1 and .[1] < 10'
        shows 'rows("none")[2:] | map(.[2]) | ratios | all(. < 1)'
        shows '[rows("none", "range")] | all(at(1) < at(2) and (at(1) | near(1 / 1.13; 0.2)))'
    }
fi

run_tests
