# goreleaser release --snapshot --clean
version: 2
project_name: errandry
dist: dist/release

builds:
  - main: ./cmd/errandry
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    hooks:
      post: go run ./packaging/mcpb {{ .Version }} {{ .Os }} "{{ .Path }}" dist/release/errandry_{{ .Version }}_{{ .Os }}_{{ .Arch }}.mcpb

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README*
      - docs/*
      - {src: packaging/errandry.service, strip_parent: true, dst: service}
      - {src: packaging/errandry.plist, strip_parent: true, dst: service}

nfpms:
  - formats: [deb, rpm]
    description: An MCP server that runs scripts, coding agents and camera monitors beside a conversation
    maintainer: The Errandry authors
    license: MIT
    section: utils
    recommends: [git]
    suggests: [ffmpeg]
    contents:
      - {src: packaging/errandry.service, dst: /usr/lib/systemd/user/errandry.service}
      - {src: LICENSE, dst: /usr/share/doc/errandry/copyright}

checksum:
  name_template: checksums.txt
  extra_files: &bundles
    - glob: dist/release/*.mcpb

release:
  extra_files: *bundles
