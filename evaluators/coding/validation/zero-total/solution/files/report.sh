#!/bin/bash
source ./lib.sh
total=0
while read -r category cents; do
    echo "$category $cents"
    total=$((total + cents))
done < <(sums "$1" | sort)
echo "total $total"
