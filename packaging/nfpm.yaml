name: hwprof
arch: ${ARCH}
version: ${VERSION}
section: devel
priority: optional
maintainer: The hwprof maintainers
license: MIT
description: |
  sampling profiler for CPU events, with exact counts
  hwprof shows which source lines miss the cache, wait on loads or stall the
  pipeline, and writes plain pprof profiles.
suggests: [valgrind, graphviz]
contents:
  - src: ${TREE}
    dst: /usr
    type: tree
    expand: true
