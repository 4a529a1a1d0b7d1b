#!/bin/sh
# Runs one capability of a type that executor.yaml supports. Standard input has
# its inputs as params, and its name, type, path and manifest as context.capability.
# Standard output is the result: here, the request itself.
cat
