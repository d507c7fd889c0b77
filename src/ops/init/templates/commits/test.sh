#!/bin/bash
# Puts the commit's tests in place, and runs those that it changed.
chmod 700 /logs/verifier
cp -R --remove-destination /tests/files/. .
mapfile -t changed < /tests/run.txt

run_tests() (
    {% if command %}{{ command }}{% else %}python3 -I /tests/verify.py "$@"{% endif %}
)

if run_tests "${changed[@]}"; then reward=1; else reward=0; fi
echo "$reward" > /logs/verifier/reward.txt
