#!/bin/sh
# Makes DUMP/CASE/ for each case that the benches beside this script run, since a simulator cannot make folders.
set -eu
[ $# -eq 1 ] && [ -n "$1" ] || { echo "usage: sh $0 DUMP" >&2; exit 2; }
mkdir -p -- "$1"
names=$(for table in "$(dirname -- "$0")"/*.cases; do sed '1d; s/ .*//' <"$table"; done)
case $1 in /*) cd "$1" ;; *) cd "./$1" ;; esac
printf '%s\n' "$names" | xargs mkdir -p --
