# Builds and tests Stepscope without root:
#   micromamba create -f environment.yml && micromamba activate stepscope && make demo
name: stepscope
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - sysroot_linux-64 =2.28 # The oldest glibc that the program and the wheel run on.
  - cmake >=3.25
  - make
  - ninja
  - isa-l
  - zstd
  - libarchive[build=lgpl_*] # The other builds link LZO, which would put the wheel under the GPL.
  - cli11
  - fmt
  - nlohmann_json
  - libboost-headers
  - openssl
  - libsqlite[build_number='>=100'] # The builds without ICU, which would add 35 MB to the wheel.
  - nodejs >=18
  - gtest
  - gmock
  - python =3.11 # A wheel serves the version that built it, and from 3.12 on all later ones.
  - pip
