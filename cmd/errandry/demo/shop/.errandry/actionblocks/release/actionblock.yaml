name: release
description: Notes a release in the changelog
entryPoint: run.sh
inputs:
  - {name: version, type: string, required: true}
