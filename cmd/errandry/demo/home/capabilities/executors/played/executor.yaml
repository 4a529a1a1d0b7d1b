name: played
adapter: codex
roles: [coding]
settings:
  backend: deterministic
  script:
    - {write: README.md, content: "# Shop\n"}
    - {say: I added a README.}
