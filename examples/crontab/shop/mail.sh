#!/bin/sh
# Stands in for mail: it writes the message to a file.
{ echo "Subject: $2"; echo "To: $3"; cat; } > "$(dirname "$0")/sent.txt"
