# yaml-language-server: $schema=../../../../schemas/executor.schema.json
name: template
description: Fills in a capability's template.txt with its inputs
version: 1.0.0
supportedTypes: [template]
entryPoint: executor.mjs
