# yaml-language-server: $schema=../../../schemas/actionblock.schema.json
name: largest-files
description: The ten largest files in the workspace, in kilobytes
version: 1.0.0
entryPoint: run.sh
readonly: true
timeout: 1m
