#!/bin/sh
# Standard input is {"params": ..., "context": ...}; jq reads it well.
# Standard output is the result, and standard error is the log.
set -eu
echo "Running in $PWD" >&2
echo '{"greeting": "Hello, world!"}'
