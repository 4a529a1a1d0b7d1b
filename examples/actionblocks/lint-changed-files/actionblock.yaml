# yaml-language-server: $schema=../../../schemas/actionblock.schema.json
name: lint-changed-files
description: Checks files with the linter that suits each, by default those that git says have changed
version: 1.0.0
entryPoint: index.js
readonly: true
inputs:
  - name: files
    type: string[]
    description: Paths in the workspace
outputs:
  - name: report
    type: string
    required: true
  - name: problems
    type: integer
    required: true
    description: How many files failed
