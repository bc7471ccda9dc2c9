#!/bin/sh
# Knows nothing of lastgood. It goes wrong once if the file `trouble` says how.
old=$(cat MEMORY.md)
trouble=$(cat trouble 2>/dev/null; rm -f trouble)
case $trouble in
  truncate) : > MEMORY.md ;;
  forget) echo "# Memory" > MEMORY.md ;;
  die) echo "$old" | head -n 3 > MEMORY.md; kill -9 $$ ;;
  *) printf '%s\n- A new lesson.\n' "$old" > MEMORY.md ;;
esac
