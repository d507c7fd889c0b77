#!/bin/bash
set -e
while IFS= read -r path; do rm -rf -- "$path"; done < /solution/removed.txt
cp -R --remove-destination /solution/files/. .
