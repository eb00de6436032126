#!/bin/sh
# Checks the whole model, then the model without each guard in turn, which must fail.
# Usage: check.sh WORK_FOLDER
set -eu

model=$(cd "$(dirname "$0")" && pwd)/protocol.pml
work=$1

# verify NAME WITHOUT CC_OPTIMISATION HASH_BITS: searches in $work/NAME and leaves the report there.
verify() (
    mkdir -p "$work/$1"
    cd "$work/$1"
    rm -f protocol.pml.trail
    cp "$model" .
    spin -DWITHOUT="$2" -a protocol.pml
    "${CC:-cc}" "$3" -w -DSAFETY -DNOFAIR -DMEMLIM=2000 -o pan pan.c
    ./pan -E -n -m10000 -w"$4" >report
)

verify whole 0 -O2 24
if ! grep -q 'errors: 0$' "$work/whole/report" ||
    grep -q -e 'Search not completed' -e 'depth too small' "$work/whole/report"; then
    cat "$work/whole/report"
    echo "The whole model fails, or was not searched to the end."
    exit 1
fi
awk '/states, stored/ { print "With every guard: no counterexample in", $1, "states." }' "$work/whole/report"

status=0
guards=$(sed -n '/^mtype = {/,/^};/s/^ *\([a-z_]*\),\{0,1\} *\/\*.*/\1/p' "$model")
for guard in $guards; do
    verify "$guard" "$guard" -O0 22
    case $(grep 'assertion violated' "$work/$guard/report" || true) in
    *owed*) result="a read returns a stale price" ;;
    *damaged*) result="Redis keeps an old price" ;;
    *) result="NO COUNTEREXAMPLE" status=1 ;;
    esac
    printf 'Without %-22s %s\n' "$guard" "$result"
done
echo "To replay one: cd $work/GUARD && spin -DWITHOUT=GUARD -t -p -g protocol.pml"
exit "$status"
