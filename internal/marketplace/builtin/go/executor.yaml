name: go
version: 1.0.0
description: Builds and runs capabilities written in Go, which read the request on standard input
supportedTypes: [go]
entryPoint: executor.sh
