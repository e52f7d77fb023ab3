# The compiler and libraries for a build without root. ./dev installs them into build-conda/.
name: nanwatch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - binutils
  - sysroot_linux-64=2.28  # The oldest glibc that the program will start with.
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  - patchelf
  - python>=3.11
  - nodejs
  - bzip2
  - cli11
  - doctest
  - fast_float
  - fmt
  - isa-l
  - leveldb
  - libarchive
  - libboost-devel>=1.81
  - libcurl
  - libhwy
  - liblzma-devel
  - libprotobuf
  - nlohmann_json
  - prometheus-cpp
  - rapidjson
  - re2
  - sqlite>=3.40
  - tomlplusplus
  - zlib
  - zstd
