#!/bin/bash
IFS=. read -ra ours <<< "$1"
IFS=. read -ra theirs <<< "$2"
for ((i = 0; i < ${#ours[@]} || i < ${#theirs[@]}; i++)); do
    gap=$((10#${ours[i]:-0} - 10#${theirs[i]:-0}))
    if ((gap < 0)); then echo older; exit; fi
    if ((gap > 0)); then echo newer; exit; fi
done
echo same
