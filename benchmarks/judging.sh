# shellcheck shell=bash
# The ways in which `targets` turns a benchmark's tables into verdicts.
# shellcheck disable=SC2154 # `targets` sets $repetitions and $stock

summary=()
all_met=true

# judge NAME FIGURE OPERATOR TARGET. With an empty operator the figure is only reported.
judge() {
    local verdict=met
    if [[ -z $3 ]]; then
        verdict='(no target)'
    elif ! awk "BEGIN { exit !($2 $3 $4) }"; then
        verdict=MISSED
        all_met=false
    fi
    summary+=("$(printf '%-88s %6.3f   %2s %-4s   %s' "$1" "$2" "$3" "$4" "$verdict")")
}

not_measured() {
    echo "  Not measured: $2"
    summary+=("$(printf '%-88s %6s   NOT MEASURED' "$1" -)")
    all_met=false
}

# Fails unless all targets were met.
print_verdicts() {
    if ((${#summary[@]} > 0)); then
        printf '%-88s %6s   %s\n' Target Figure Wanted
        printf '%s\n' "${summary[@]}"
    fi
    $all_met
}

# Of the numbers on standard input, one to a line.
median() {
    sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

rows() {
    grep '^[0-9]' <<<"$1"
}

show() {
    sed -n 's/^/  /; /# Rank 1/,$p' <<<"$1"
}

# table_of NAME LAUNCHER PROGRAM...: shows figures that have no target.
table_of() {
    local table
    if table=$("${@:2}" D D); then show "$table"; else not_measured "$1" "the benchmark failed"; fi
}

# figure_of NAME EXPRESSION OPERATOR TARGET LAUNCHER PROGRAM...: judges an awk expression of the
# program's one row.
figure_of() {
    local table
    if ! table=$("${@:5}" D D); then
        not_measured "$1" "the benchmark failed"
        return
    fi
    show "$table"
    judge "$1" "$(rows "$table" | awk "{ print $2 }")" "$3" "$4"
}

# worst_ratio NAME MOST LAUNCHER PROGRAM...: of two modes in turns, over all the program's rows.
worst_ratio() {
    local table row
    if ! table=$("${@:3}" --repetitions "$repetitions" --digits 3 D D); then
        not_measured "$1" "the benchmark failed"
        return
    fi
    show "$table"
    row=$(rows "$table" | awk '{ print $NF, (NF > 4 ? $2 ", " : "") $1 }' | sort -g | tail -n 1)
    judge "$1 (${row#* } B)" "${row%% *}" '<=' "$2"
}

# A comparison prints a line for each row: "RATIO OURS THEIRS SIZE CHOICE...".

# beside_staging TIMINGS LAUNCHER PROGRAM...
beside_staging() {
    "${@:2}" --compare direct,staged --paired --duration 2 --digits 4 \
        --repetitions $(($1 > 999 ? 999 : $1)) D D |
        awk '/^[0-9]/ { figures = $NF " " $(NF - 2) " " $(NF - 1); NF -= 3; print figures, $0 }'
}

# host_times SIDE PREFIX PRELOAD PROGRAM...: a line of "SIDE TIME SIZE CHOICE..." for each row.
# One program serves both libraries, so that only libmpi differs.
host_times() {
    LD_LIBRARY_PATH=$2/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} on_one_node -bind-to hwthread \
        env LD_PRELOAD="$3" "${@:4}" --digits 5 H H |
        awk -v side="$1" '/^[0-9]/ { time = $NF; NF--; print side, time, $0 }'
}

# Neither library always goes first.
pairs_of_runs() {
    local turn
    for ((turn = 0; turn < $1; turn++)); do
        if ((turn % 2 == 0)); then
            host_times ours "$ACCEL_PREFIX" "${@:2}" && host_times theirs "$stock" "${@:2}"
        else
            host_times theirs "$stock" "${@:2}" && host_times ours "$ACCEL_PREFIX" "${@:2}"
        fi || return
    done
}

# beside_stock PAIRS PRELOAD PROGRAM...
# The machine drifts by more than the difference, so each pair of runs gives its own ratio.
beside_stock() {
    pairs_of_runs "$@" | awk '
        function median(row, kind, n,    i, j, v) {
            for (i = 1; i <= n; i++) {
                for (j = i; j > 1 && v[j - 1] > values[row, kind, i]; j--)
                    v[j] = v[j - 1]
                v[j] = values[row, kind, i]
            }
            return (v[int((n + 1) / 2)] + v[int(n / 2) + 1]) / 2
        }
        {
            row = $3
            for (i = 4; i <= NF; i++)
                row = row " " $i
            values[row, $1, ++runs[row, $1]] = $2 + 0
            if ($1 == "ours" && runs[row, $1] == 1)
                order[++count] = row
        }
        END {
            for (r = 1; r <= count; r++) {
                row = order[r]
                n = runs[row, "theirs"]
                for (i = 1; i <= n; i++)
                    values[row, "ratio", i] = values[row, "ours", i] / values[row, "theirs", i]
                print median(row, "ratio", n), median(row, "ours", n), median(row, "theirs", n), row
            }
        }'
}

has_stock() {
    [[ -n $stock ]] && return
    not_measured "$1" "run 'make stock', then pass --stock build/stock"
    return 1
}

worst_line() {
    sort -g <<<"$1" | tail -n 1
}

show_lines() {
    awk '{ row = $4 " B"; for (i = 5; i <= NF; i++) row = row " " $i
           printf "    %-46s %12.4f us against %12.4f us, ratio %.3f\n", row, $2, $3, $1 }' <<<"$1"
}

# judge_worst NAME MOST LINES
judge_worst() {
    local ratio size choices
    read -r ratio _ _ size choices < <(worst_line "$3")
    judge "$1 (${choices:+$choices, }$size B)" "$ratio" '<=' "$2"
}

# against_stock NAME PAIRS PRELOAD PROGRAM...
against_stock() {
    local lines
    has_stock "$1" || return 0
    if ! lines=$(beside_stock "${@:2}"); then
        not_measured "$1" "the benchmark failed"
        return
    fi
    echo "  $1"
    show_lines "$lines"
    judge_worst "$1" "$HOST_MOST_RATIO" "$lines"
}

# The ratios of a comparison: a line for each choice, and a column for each size.
show_grid() {
    awk '{
            choice = $5
            for (i = 6; i <= NF; i++)
                choice = choice " " $i
            if (!(choice in seen))
                choices[seen[choice] = ++count] = choice
            ratios[choice, $4] = sprintf("%.2f", $1)
            sizes[$4]
        }
        END {
            for (size in sizes) {
                for (i = ++columns; i > 1 && ascending[i - 1] > size + 0; i--)
                    ascending[i] = ascending[i - 1]
                ascending[i] = size + 0
            }
            printf "  %-33s", "Bytes"
            for (i = 1; i <= columns; i++) {
                size = ascending[i]
                printf " %4s", (size >= 2^20 ? int(size / 2^20 + 0.5) "M" : size >= 1000 ? int(size / 2^10 + 0.5) "K" : size)
            }
            for (c = 1; c <= count; c++) {
                printf "\n  %-33s", choices[c]
                for (i = 1; i <= columns; i++)
                    printf " %4s", ratios[choices[c], ascending[i]]
            }
            print ""
        }' <<<"$1"
}

# suspects LINES MOST: the worst rows above MOST, as an argument for --rows.
# If more than 20, and more than an eighth of all, are above it, that is not chance.
suspects() {
    sort -gr <<<"$1" | awk -v most="$2" -v total="$(wc -l <<<"$1")" -v OFS=/ '
        $1 > most && (NR <= 20 || NR <= total / 8) { $1 = $2 = $3 = ""; print substr($0, 4) }' |
        paste -sd,
}

# replace_lines LINES NEW_LINES: for the rows that both have.
replace_lines() {
    printf '%s\n' "$1" "$2" |
        awk '{ line = $0; $1 = $2 = $3 = ""; latest[$0] = line } END { for (row in latest) print latest[row] }'
}

# survey NAME MOST COMPARISON ARGUMENT...: judges the worst of many rows.
# Among hundreds of short timings some miss by chance. So those that miss are measured once more at
# greater length, and that figure stands, whether it is better or worse.
survey() {
    local name=$1 most=$2 comparison=$3 lines listed again
    shift 3

    if ! lines=$("$comparison" $(((repetitions + 1) / 2)) "$@") || [[ -z $lines ]]; then
        not_measured "$name" "the benchmark failed"
        return
    fi
    show_grid "$lines"

    listed=$(suspects "$lines" "$most")
    if [[ -n $listed ]]; then
        if ! again=$("$comparison" $((2 * repetitions)) "$@" --rows "$listed"); then
            not_measured "$name" "the benchmark failed"
            return
        fi
        echo "  Measured again:"
        show_lines "$again"
        lines=$(replace_lines "$lines" "$again")
    fi
    awk -v most="$most" '$1 > most { over++ } END { printf "  %d of %d rows are above %s\n", over, NR, most }' <<<"$lines"
    judge_worst "$name" "$most" "$lines"
}
