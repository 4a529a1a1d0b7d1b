# yaml-language-server: $schema=../../../../schemas/capability.schema.json
name: release-notes
type: template
description: Writes release notes in the house style
version: 1.0.0
readonly: true
inputs:
  - {name: version, type: string, required: true}
  - {name: changes, type: "string[]", required: true}
outputs:
  - {name: text, type: string}
