#!/bin/bash
# The code under test runs as another user, who can neither read the cases nor write the reward.
chmod 700 /tests /logs/verifier
if python3 -I /tests/run_cases.py /tests/cases.txt; then reward=1; else reward=0; fi
echo "$reward" > /logs/verifier/reward.txt
