version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    # The import directions of docs/design.md.
    depguard:
      rules:
        abi:
          files: ["${base-path}/abi/**"]
          allow:
            - github.com/tenon-runtime/tenon/abi
            - github.com/tenon-runtime/tenon/internal/blocks
            - github.com/tenon-runtime/tenon/internal/half
          deny: &ours [{ pkg: github.com/tenon-runtime/tenon, desc: "against the import directions of docs/design.md" }]
          list-mode: lax
        internal:
          files: ["${base-path}/internal/**"]
          allow: [github.com/tenon-runtime/tenon/abi, github.com/tenon-runtime/tenon/internal]
          deny: *ours
          list-mode: lax
        plugins:
          files: ["${base-path}/plugins/**"]
          allow:
            - github.com/tenon-runtime/tenon/abi
            - github.com/tenon-runtime/tenon/internal
            - github.com/tenon-runtime/tenon/plugins
          deny: *ours
          list-mode: lax
        devices:
          files: ["${base-path}/devices/**"]
          allow:
            - github.com/tenon-runtime/tenon/abi
            - github.com/tenon-runtime/tenon/devices
            - github.com/tenon-runtime/tenon/internal
            - github.com/tenon-runtime/tenon/plugins
          deny: *ours
          list-mode: lax
        ops:
          files: ["${base-path}/ops/**"]
          allow:
            - github.com/tenon-runtime/tenon/abi
            - github.com/tenon-runtime/tenon/internal
            - github.com/tenon-runtime/tenon/ops
            - github.com/tenon-runtime/tenon/plugins
          deny: *ours
          list-mode: lax
        host:
          files: ["${base-path}/host/**", "!${base-path}/host/children.go", "!$test"]
          allow:
            - github.com/tenon-runtime/tenon/abi
            - github.com/tenon-runtime/tenon/host
            - github.com/tenon-runtime/tenon/internal
            - github.com/tenon-runtime/tenon/ops/sdk
            - github.com/tenon-runtime/tenon/plugins/devicetest
          deny: *ours
          list-mode: lax
        # In host/internal: decode → run → compile → format and text.
        run:
          files: ["${base-path}/host/internal/run/**", "!$test"]
          deny:
            - &host { pkg: github.com/tenon-runtime/tenon/host$, desc: &backwards "it is a later stage; see docs/design.md" }
            - &decode { pkg: github.com/tenon-runtime/tenon/host/internal/decode, desc: *backwards }
        compile:
          files: ["${base-path}/host/internal/compile/**", "!$test"]
          deny:
            - *host
            - *decode
            - &run { pkg: github.com/tenon-runtime/tenon/host/internal/run, desc: *backwards }
        format:
          files: ["${base-path}/host/internal/format/**", "${base-path}/host/internal/text/**", "!$test"]
          deny:
            - *host
            - *decode
            - *run
            - { pkg: github.com/tenon-runtime/tenon/host/internal/compile, desc: *backwards }
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

run:
  allow-parallel-runners: true
