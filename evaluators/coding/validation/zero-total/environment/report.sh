#!/bin/bash
source ./lib.sh
total=0
sums "$1" | sort | while read -r category cents; do
    echo "$category $cents"
    total=$((total + cents))
done
echo "total $total"
