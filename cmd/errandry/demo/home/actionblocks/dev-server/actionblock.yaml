name: dev-server
description: Stands in for work that never ends by itself
command: [sh, -c, "sleep 600 & sleep 600"]
confirm: false
