# yaml-language-server: $schema=../../../schemas/actionblock.schema.json
name: todo-report
description: Lists the TODO and FIXME notes in the workspace
version: 1.0.0
entryPoint: main.py
readonly: true
inputs:
  - name: markers
    type: string[]
    default: [TODO, FIXME]
    minItems: 1
  - name: limit
    type: integer
    default: 50
    minimum: 1
outputs:
  - name: total
    type: integer
  - name: notes
    type: object[]
