# yaml-language-server: $schema=../../../schemas/actionblock.schema.json
name: run-tests
description: Runs `make test`, one run at a time
version: 1.0.0
command: [make, test]
covers: [Makefile]
exclusive: true
timeout: 10m
