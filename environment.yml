# Builds and tests Stepscope without root:
#   micromamba create -f environment.yml && micromamba activate stepscope && make demo
name: stepscope
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - make
  - ninja
  - isa-l
  - zstd
  - cli11
  - fmt
  - nlohmann_json
  - cpp-httplib
  - libsqlite
  - nodejs >=18
  - gtest
  - gmock
  - python >=3.11
