#!/bin/sh
# stalls.sh URL: shows a page until that has reported.
epiphany --private-instance "$1" >/dev/null 2>&1 &
timeout 90 sh -c 'until [ -s stalled ]; do sleep 0.1; done'
kill $!
