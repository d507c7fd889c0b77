#!/bin/bash
# Puts the task's tests in place and runs them. With no expected.txt, it surveys them instead.
chmod 700 /logs/verifier
cp -R --remove-destination /tests/files/. .
{% if command -%}
mapfile -t changed < /tests/run.txt

run_tests() (
    {{ command }}
)

if [[ -e /tests/expected.txt ]]; then
    if run_tests "${changed[@]}"; then reward=1; else reward=0; fi
    rm -f /logs/verifier/reward.json  # the code under test may have left one
    echo "$reward" > /logs/verifier/reward.txt
else
    shares=(0 0.33 0.67 1) passes=0
    for _ in 1 2 3; do run_tests "${changed[@]}" && ((++passes)); done
    printf '{"reward": 0, "test the tests": %s}' "${shares[passes]}" > /logs/verifier/reward.json
fi
{%- else -%}
python3 -I /tests/verify.py {{ arguments }}
{%- endif %}
