#!/bin/bash
source ./copies.sh
rotate "$1"
