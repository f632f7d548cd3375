# shellcheck shell=bash
# Runs the commands of docs/experiments.md, and reduces what they write to small tables. The
# pictures and the tests both start from these tables.
page=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../experiments.md")
newsgroups=${MBOPT_NEWSGROUPS:+$(realpath "$MBOPT_NEWSGROUPS")}

# The experiments are named after their pictures.
experiment_names() {
    sed -n 's|^!\[.*](experiments/\(.*\)\.svg)$|\1|p' "$page"
}

needs_newsgroups() {
    [[ $(commands_for "$1") == *20news-bydate* ]]
}

# commands_for NAME: the page's first block, which makes the data, and the block before the picture.
commands_for() {
    awk -v picture="(experiments/$1.svg)" '
        /^```sh$/ { inside = 1; block = ""; next }
        /^```$/ { inside = 0; if (!blocks++) printf "%s", block }
        inside { block = block $0 "\n" }
        index($0, picture) { printf "%s", block; found = 1 }
        END { exit !found }' "$page"
}

# measure NAME PROGRAM [FLAG...]: runs an experiment in the current folder, and writes NAME.txt.
measure() (
    export LC_ALL=C
    local commands invocation=("${@:2}")
    # shellcheck disable=SC2317 # the page's commands call it
    mbopt() { "${invocation[0]}" "$@" --quiet "${invocation[@]:1}"; }
    commands=$(commands_for "$1")
    if needs_newsgroups "$1"; then
        ln -sf "$newsgroups"/20news-bydate{,.t}.xz .
    fi
    eval "$commands"
    "table_$1" >"$1.txt"
)

# mean_gaps DIR: optimizer, batch size, rate, step, and the gap's mean over seeds.
mean_gaps() {
    awk -F, 'NR > 1 { key = $1 " " $2 " " $3 " " $7; sum[key] += $9 - 1 / 8; seeds[key]++ }
        END { for (key in sum) print key, sum[key] / seeds[key] }' "$1/curves.csv" |
        sort -k1,1 -k2,2 -k3,3g -k4,4g
}

# each_curve DIR: batch size, seed, step, objective. A blank line parts one run from the next.
each_curve() {
    awk -F, 'NR > 2 && $7 == 0 { print "" } NR > 1 { print $2, $6, $7, $9 }' "$1/curves.csv"
}

# Batch size, step, epoch, and the least mean gap of any rate.
table_race() {
    mean_gaps race | sort -k2,2 -k4,4g -k5,5g |
        awk '$4 && !seen[$2, $4]++ { print $2, $4, ($2 == "full" ? $4 : $4 * $2 / 1024), $5 }'
}

table_spread() {
    each_curve spread
}

# Sampling, batch size, and the variance over seeds of the objective, over the rate squared.
# Sums are taken about the first seed's objective, so that equal objectives give exactly 0.
table_variance() {
    awk -F, 'NR > 1 {
            key = $5 " " $2
            if (!n[key]++) first[key] = $8
            change = ($8 - first[key]) / $3
            sum[key] += change
            squares[key] += change ^ 2
        }
        END { for (key in n) print key, (squares[key] - sum[key] ^ 2 / n[key]) / (n[key] - 1) }' \
        variance/runs.csv | sort -k1,1 -k2,2g
}

# As each_curve, and then the change since the step before.
table_uphill() {
    each_curve uphill | awk 'NF { $5 = $3 ? $4 - before : 0; before = $4 } { print }'
}

# Rate, step, gap.
table_limit() {
    mean_gaps limit | cut -d ' ' -f 3-
}

# Batch size, K, and the gap that each bound speaks of: the last one for the full batch, and for
# batch size 1 the average of the first K, on straight lines between the recorded steps.
table_bounds() {
    mean_gaps bounds | awk '
        $2 == "full" && $3 == 1 && $4 { print $2, $4, $5 }
        $2 == 1 && $3 < 1 {
            K = (4 / $3) ^ 2
            if (!$4) sum = 0
            else for (k = step; k < $4 && k < K; k++)
                sum += gap + ($5 - gap) * (k - step) / ($4 - step)
            if (step < K && K <= $4) print $2, K, sum / K
            step = $4
            gap = $5
        }' | sort -k1,1 -k2,2g
}

# Optimizer, rate, step, mean gap, and 1 if that rate is the best at the last step.
table_rules() {
    mean_gaps rules >rules/means.txt
    awk 'NR == FNR {
            if ($4 == 300 && (!($1 in best) || $5 < least[$1])) { best[$1] = $3; least[$1] = $5 }
            next
        }
        { print $1, $3, $4, $5, $3 == best[$1] }' rules/means.txt rules/means.txt
}

# squares_of MODEL: its rate and the length of a row of its r, and then r, one number to a line.
squares_of() {
    local bytes start end rate width
    bytes=$(od -An -tu8 -N8 "$1")
    read -r start end rate width < <(head -c $((8 + bytes)) "$1" | tail -c +9 | jq -r '
        .squares.data_offsets + [(.__metadata__.options | fromjson.lr), .squares.shape[1]] | @tsv')
    echo "$rate $width"
    od -An -v -w4 -tf4 -j $((8 + bytes + start)) -N $((end - start)) "$1"
}

# Optimizer, step, and the first weight's effective rate. eps is too small to matter.
table_decay() {
    local model run
    for model in *-*.safetensors; do
        run=${model%.*}
        squares_of "$model" |
            awk -v run="${run/-/ }" 'NR == 1 { rate = $1 } NR == 2 { print run, rate / sqrt($1) }'
    done | sort -k1,1 -k2,2g
}

# Scaling, optimizer, rate, epoch, objective, test accuracy, and 1 if that rate ends lowest.
table_news() {
    awk -F, 'FNR > 1 {
            split(substr(FILENAME, 6, length(FILENAME) - 9), run, "-")
            print run[1], run[2], run[3], $1, $3, $6
        }' news/*.csv | sort -k1,2 -k3,3g -k4,4g >news/curves.txt
    awk '{ key = $1 " " $2 }
        NR > FNR { print $0, $3 == best[key]; next }
        $4 == 10 && (!(key in best) || $5 < least[key]) { best[key] = $3; least[key] = $5 }
        ' news/curves.txt news/curves.txt
}

# For the words in 1 row, in 2 or 3, in 4 to 7 and so on: scaling, the least of those counts, the
# number of words, and the geometric mean of their weights' effective rates.
table_words() {
    local scale
    xz -dc 20news-bydate.xz | awk '{ for (i = 2; i <= NF; i++) rows[$i + 0]++ }
        END { for (word in rows) print word, rows[word] }' >words/rows.txt
    for scale in none range; do
        squares_of "words/$scale.safetensors" | awk -v scale="$scale" '
            NR == FNR {
                for (least = 1; 2 * least <= $2;) least *= 2
                words[group[$1] = least]++
                next
            }
            FNR == 1 { rate = $1; width = $2; next }
            (word = (FNR - 1) % width) in group {
                logs[group[word]] += log(rate / (sqrt($1) + 1e-8))
                weights[group[word]]++
            }
            END { for (g in words) print scale, g, words[g], exp(logs[g] / weights[g]) }
            ' words/rows.txt -
    done | sort -k1,1 -k2,2g
}
