# Draws NAME.svg from each NAME.txt in the current folder. measure.sh describes the columns.

# Each picture has its own white ground, so it reads the same on a light page and a dark one.
set terminal svg size 760,320 font "sans-serif,13" background "white"
set encoding utf8
set linetype 1 linecolor "#0072b2" linewidth 2 pointtype 7
set linetype 2 linecolor "#d55e00" linewidth 2 pointtype 5
set linetype 3 linecolor "#009e73" linewidth 2 pointtype 9
set linetype 4 linecolor "#cc79a7" linewidth 2 pointtype 13
set linetype 5 linecolor "#555555" linewidth 2 pointtype 11

fresh = 'reset; set border 3 linecolor "#555555"; set tics nomirror out scale 0.5,0; \
    set grid linetype 1 linewidth 1 linecolor "#e8e8e8"; set pointsize 0.6; \
    set key Left reverse samplen 2; set style data lines; set rmargin 4'
log_gap = 'set logscale y; set format y "10^{%T}"; set ylabel "gap"'

# Column `wanted` of the rows whose first cell is `name`.
of(name, wanted) = strcol(1) eq name ? column(wanted) : NaN

@fresh; @log_gap
set output "race.svg"
set multiplot layout 1,2
set logscale x
set xrange [1:256]
set yrange [1e-7:1]
set key bottom left
do for [axis in "3 2"] {
    set xlabel (axis eq "3" ? "epochs" : "steps")
    plot "race.txt" using (column(axis + 0)):(of("1", 4)) title "stochastic, b = 1", \
        "" using (column(axis + 0)):(of("full", 4)) title "gradient descent"
}
unset multiplot

@fresh
set output "spread.svg"
set multiplot layout 1,3 margins 0.11,0.97,0.21,0.85 spacing 0.03
set xlabel "steps"
set ylabel "objective"
set xtics 20
stats "spread.txt" using 4 nooutput
set yrange [0:STATS_max]
do for [size in "1 16 256"] {
    set title "b = ".size
    plot "spread.txt" using 3:(of(size, 4)) linewidth 1 linecolor "#800072b2" notitle
    unset ylabel
    set format y ""
}
unset multiplot

@fresh; @log_gap
set output "variance.svg"
set logscale x
set xtics 1,4
set xlabel "batch size"
set ylabel "variance of g·∇f"
set key bottom left
set samples 400
set label "0 at b = m" at 1024,2e-6 right offset -1,0 textcolor linetype 2
V = 0.983
plot [0.9:1200] [1e-6:2] sample [b=1:1024] "+" using (b):(V / b) linetype 1 linewidth 1 notitle, \
    [t=0:1] "+" using (b = 1025 - 1024 ** t, b):(V / b * (1024 - b) / 1023) \
        linetype 2 linewidth 1 notitle, \
    "variance.txt" using 2:(of("replace", 3)) with points linetype 1 \
        pointsize 0.9 title "replace", \
    "" using 2:(of("subset", 3)) with points linetype 2 pointsize 0.5 title "subset"

@fresh
set output "uphill.svg"
set multiplot layout 1,3 margins 0.11,0.97,0.21,0.85 spacing 0.03
set xlabel "steps"
set ylabel "objective"
set xrange [0:11]
set yrange [0:1.2]
do for [seed = 0:2] {
    set title sprintf("seed %d", seed)
    if (seed == 2) { set key top right } else { unset key }
    plot "uphill.txt" using 3:($2 == seed ? of("full", 4) : NaN) \
            linetype 5 dashtype 2 title "full batch", \
        "" using 3:($2 == seed ? of("1", 4) : NaN) linetype 1 title "b = 1", \
        "" using ($3 - 1):($2 == seed && $5 > 0 ? of("1", 4) - $5 : NaN):(1):5 \
            with vectors nohead linetype 2 linewidth 4 title "uphill"
    unset ylabel
    set format y ""
}
unset multiplot

@fresh; @log_gap
set output "limit.svg"
set xlabel "steps"
set key top left
plot for [rate in "2.1 2 1.9 1"] "limit.txt" using 2:(of(rate, 3)) title "a = ".rate."/L"

@fresh; @log_gap
set output "bounds.svg"
set logscale x
set xlabel "K, steps"
set key top right
plot [1:1e5] [1e-3:10] \
    sample [K=1:64] "+" using (K):(4.5 / K) linetype 2 dashtype 2 title "4.5/K", \
    "bounds.txt" using 2:(of("full", 3)) linetype 2 title "gradient descent", \
    "" using 2:(3.79 / sqrt(of("1", 2))) linetype 1 dashtype 2 title "3.79/√K", \
    "" using 2:(of("1", 3)) with points linetype 1 title "stochastic, averaged gap"

@fresh; @log_gap
set output "rules.svg"
set multiplot layout 1,2 margins 0.11,0.8,0.21,0.95 spacing 0.12
rules = "sgd momentum adagrad rmsprop adam"
set yrange [1e-4:1]
set xlabel "steps, at the best rate"
set xtics 100
plot for [rule in rules] "rules.txt" using 3:($5 == 1 ? of(rule, 4) : NaN) notitle
set logscale x
set xtics 0.001,10
set xlabel "rate"
set ylabel "gap at step 300"
set key at screen 0.81,0.95 top left
set datafile missing NaN
plot [0.0015:1.3] for [rule in rules] "rules.txt" using 2:($3 == 300 ? of(rule, 4) : NaN) \
    with linespoints title rule
unset multiplot

@fresh
set output "decay.svg"
set logscale xy
set xlabel "steps"
set ylabel "effective rate"
set key bottom left
plot for [rule in "adagrad rmsprop"] "decay.txt" using 2:(of(rule, 3)) with linespoints title rule

# The rest need 20 Newsgroups.
if (system("test -e news.txt && echo found") eq "") { exit }
counts(scale) = scale eq "none" ? "raw counts" : "scaled counts"

@fresh
set terminal svg size 760,480 font "sans-serif,13" background "white"
set output "news.svg"
set multiplot layout 2,2 margins 0.11,0.97,0.14,0.9 spacing 0.03,0.06
set xrange [1:10]
best(scale, rule, wanted) = strcol(2) eq rule && $7 == 1 ? of(scale, wanted) : NaN
set datafile missing NaN
do for [wanted = 5:6] {
    do for [scale in "none range"] {
        set format x (wanted == 5 ? "" : "%g")
        set xlabel (wanted == 5 ? "" : "epochs")
        set title (wanted == 5 ? counts(scale) : "")
        set format y (scale eq "none" ? "%g" : "")
        set ylabel (scale eq "range" ? "" : wanted == 5 ? "objective" : "test accuracy")
        if (wanted == 5) {
            set logscale y; set yrange [0.1:10]; set ytics (0.1, 0.3, 1, 3, 10)
        } else {
            unset logscale y; set yrange [0.5:0.85]; set ytics 0.1; unset key
        }
        plot for [rule in "sgd adagrad"] "news.txt" using 4:(best(scale, rule, wanted)) \
            with linespoints title rule
    }
}
unset multiplot

@fresh
set terminal svg size 760,320 font "sans-serif,13" background "white"
set output "words.svg"
set logscale xy
set xtics 1,4
set xlabel "rows that have the word"
set ylabel "effective rate"
set key bottom left
plot [0.9:10000] "words.txt" using 2:(of("none", 4)) with linespoints linetype 3 \
        title counts("none"), \
    "" using 2:(of("range", 4)) with linespoints linetype 4 title counts("range")
