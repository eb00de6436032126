#!/bin/sh
# Checks each part of the model, and then that part without each of its guards, which must fail.
# Usage: check.sh WORK_FOLDER
set -eu

model=$(cd "$(dirname "$0")" && pwd)/protocol.pml
work=$1

# verify PART NAME WITHOUT CC_OPTIMISATION HASH_BITS: searches in $work/NAME and leaves the report there.
verify() (
    mkdir -p "$work/$2"
    cd "$work/$2"
    rm -f protocol.pml.trail
    cp "$model" .
    spin -D"$1" -DWITHOUT="$3" -a protocol.pml
    "${CC:-cc}" "$4" -w -DSAFETY -DNOFAIR -DMEMLIM=2000 -o pan pan.c
    ./pan -E -n -m10000 -w"$5" >report
)

status=0
words=$(sed -n '/^mtype = {/,/^};/{s/^ *\([a-z_]\{1,\}\),\{0,1\} *\/\*.*/\1/p;s/^ *\/\* \([A-Z]*\) \*\/$/\1/p}' "$model")
for word in $words; do
    report=$work/$word/report
    case $word in
    ENTRY | ROSTER | WITNESS)
        part=$word
        verify "$part" "$part" 0 -O2 24
        if ! grep -q 'errors: 0$' "$report" || grep -q -e 'Search not completed' -e 'depth too small' "$report"; then
            cat "$report"
            echo "$part fails, or was not searched to the end."
            exit 1
        fi
        awk -v part="$part" '/states, stored/ { print part, "with every guard: no counterexample in", $1, "states." }' "$report"
        ;;
    *)
        verify "$part" "$word" "$word" -O0 22
        case $(grep 'assertion violated' "$report" || true) in
        *owed*) result="a read returns a stale price" ;;
        *damaged*) result="Redis keeps an old price" ;;
        *) result="NO COUNTEREXAMPLE" status=1 ;;
        esac
        printf '  Without %-22s %s\n' "$word" "$result"
        ;;
    esac
done
echo "To replay one: cd $work/GUARD && spin -DPART -DWITHOUT=GUARD -t -p -g protocol.pml"
exit "$status"
