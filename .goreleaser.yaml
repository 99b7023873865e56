# The archives and Debian packages. docs/install.md says how to build them.
version: 2
project_name: tenon

before:
  hooks: [deploy/stage]

builds:
  - &program
    id: tenon
    binary: tenon
    main: ./cmd/tenon
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/tenon-runtime/tenon/host/internal/version.stamp=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: tenon-device-cpu
    binary: tenon-device-cpu
    main: ./cmd/tenon-device-cpu
  - <<: *program
    id: tenon-device-cuda
    binary: tenon-device-cuda
    main: ./cmd/tenon-device-cuda
    targets: [linux_amd64, linux_arm64, windows_amd64]

archives:
  - &archive
    id: tenon
    ids: [tenon]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides: [{ goos: windows, formats: [zip] }]
    files:
      - LICENSE
      - README.md
      - docs
      - { src: build/NOTICES, strip_parent: true }
      - { src: build/completions/*, dst: completions }
      - { src: build/ops/*, dst: ops }
  - &device_archive
    <<: *archive
    id: tenon-device-cpu
    ids: [tenon-device-cpu]
    files: [LICENSE, { src: build/NOTICES, strip_parent: true }]
  - <<: *device_archive
    id: tenon-device-cuda
    ids: [tenon-device-cuda]

nfpms:
  - &package
    id: tenon
    ids: [tenon]
    package_name: tenon
    description: ONNX inference runtime and server
    recommends: [ca-certificates]
    formats: [deb]
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Arch }}"
    maintainer: The Tenon project
    license: Apache-2.0
    section: science
    contents:
      - &copyright { src: LICENSE, dst: "/usr/share/doc/{{ .PackageName }}/copyright" }
      - &notices { src: build/NOTICES, dst: "/usr/share/doc/{{ .PackageName }}/NOTICES" }
      - { src: docs, dst: /usr/share/doc/tenon/docs, type: tree }
      - { src: build/ops, dst: /usr/share/tenon/ops, type: tree }
      - { src: build/completions/tenon.bash, dst: /usr/share/bash-completion/completions/tenon }
      - { src: build/completions/tenon.fish, dst: /usr/share/fish/vendor_completions.d/tenon.fish }
      - { src: build/completions/tenon.zsh, dst: /usr/share/zsh/vendor-completions/_tenon }
  - &device_package
    <<: *package
    id: tenon-device-cpu
    ids: [tenon-device-cpu]
    package_name: tenon-device-cpu
    description: Tenon's CPU device, as a program of its own
    recommends: []
    suggests: [tenon]
    contents: [*copyright, *notices]
  - <<: *device_package
    id: tenon-device-cuda
    ids: [tenon-device-cuda]
    package_name: tenon-device-cuda
    description: Tenon's device for NVIDIA GPUs
    dependencies: [libc6]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
