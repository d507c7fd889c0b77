#!/bin/bash
source ./copies.sh
keep=3
if [[ $1 == -k ]]; then
    keep=$2
    shift 2
fi
if [[ ! $keep =~ ^[1-9][0-9]*$ ]]; then
    echo "bad count"
    exit 2
fi
if [[ -s $1 ]]; then rotate "$1" "$keep"; fi
