#!/bin/sh
# Starts executor.go, away from any go.mod or go.work of the workspace.
set -eu
export GOWORK=off GOTOOLCHAIN=local GOFLAGS=-buildvcs=false

# A read-only capability can write nowhere but its scratch folder.
cache=$(go env GOCACHE)
{ mkdir -p "$cache" && touch "$cache/README"; } 2>/dev/null || export GOCACHE="${TMPDIR:-/tmp}/go-build"

workspace=$PWD
cd "$(dirname "$0")"
exec go run executor.go "$workspace"
