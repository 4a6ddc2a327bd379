#!/bin/sh
# Fits the synthetic commute data by gradient descent and then by the default method.
# Usage: examples/demo.sh [THALWEG]. The report is written beside the program.
set -eu

program=${1:-build/thalweg}
data=$(dirname "$0")/data/commute-synthetic.csv
report=$(cd "$(dirname "$program")" && pwd)/demo.html

show() {
    printf '\n$ thalweg %s\n' "$*"
    "$program" "$@"
}

show fit "$data" -y minutes --method gd --lr 0.01 --tol 0.01 --log-every 2000
show fit "$data" -y minutes
show fit "$data" -y minutes --method gd,momentum --lr 0.01 --tol 0.01 --report "$report" --quiet

printf '\nOpen the report in a browser to see the descent:\n%s\n' "$report"
