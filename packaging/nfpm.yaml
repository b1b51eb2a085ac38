# Read from dist/stage, where packaging/dist has put one architecture's files.
name: probesh
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
section: devel
priority: optional
maintainer: The probesh authors
license: MIT
description: |
  Scriptable shell for tracing programs with uprobes
  probesh finds a function by name, puts a uprobe on it, runs the program and
  reads the events, from a short Starlark script or a prompt. When a probe
  stays silent, it says why.
recommends: [sudo]
umask: 0o022
contents:
  - {src: probesh, dst: /usr/bin/probesh}
  - {src: others/*, dst: /usr/lib/probesh/}
  - {src: probesh.1.gz, dst: /usr/share/man/man1/probesh.1.gz}
  - {src: probesh.bash, dst: /usr/share/bash-completion/completions/probesh}
  - {src: probesh.fish, dst: /usr/share/fish/vendor_completions.d/probesh.fish}
  - {src: probesh.zsh, dst: /usr/share/zsh/vendor-completions/_probesh, packager: deb}
  - {src: probesh.zsh, dst: /usr/share/zsh/site-functions/_probesh, packager: apk}
  - {src: ../../LICENSE, dst: /usr/share/doc/probesh/copyright}
  - {src: ../../README.md, dst: /usr/share/doc/probesh/README.md}
  - {src: ../../docs/*.md, dst: /usr/share/doc/probesh/docs/}
