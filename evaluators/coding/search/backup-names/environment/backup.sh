#!/bin/bash
mkdir $2
count=0
for file in $(ls $1); do
    cp $1/$file $2/$file.bak
    count=$((count + 1))
done
echo "$count"
