#!/bin/sh
# A shop changes its pages, and a learned and a written wrapper each recover and are repaired.
# It works on a copy, and stops at the first step that does not end as told.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/." "$work"
cd "$work"
mv written/books.elog .

say() { printf '\n== %s\n' "$1"; }
run() { printf '$ %s\n' "$*"; "$@"; }
fails() { status=0; run "$@" || status=$?; [ "$status" -eq 1 ]; }

say "Learn a wrapper from two labelled pages"
run elog learn before -o books.ocer

say "The shop renames a class and drops a table. The basic scan fails"
fails elog test books.ocer after/4.html --no-recover

say "Recovery finds the data all the same"
run elog run books.ocer after/3.html

say "Repair, from that page alone, which has no labels"
run elog repair books.ocer after/3.html

say "The basic scan succeeds again: on a page that the repair did not see, and on the old ones"
run elog test books.ocer after/4.html before --no-recover

say "A written wrapper heals too, once it has a companion"
run elog companion books.elog before
fails elog test books.elog after/4.html --no-recover
run elog test books.elog after/4.html

say "Its repair is an edit"
run elog repair books.elog after/3.html
run elog test books.elog after/4.html before --no-recover
