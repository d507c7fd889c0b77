#!/bin/bash
IFS=. read -ra ours <<< "$1"
IFS=. read -ra theirs <<< "$2"
for i in "${!ours[@]}"; do
    if [[ ${ours[i]} < ${theirs[i]} ]]; then echo older; exit; fi
    if [[ ${ours[i]} > ${theirs[i]} ]]; then echo newer; exit; fi
done
echo same
