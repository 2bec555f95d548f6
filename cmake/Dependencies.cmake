# Every library comes from the system. A missing one stops the build with the way to get it.
macro(stepscope_require found what)
  if(NOT ${found})
    message(FATAL_ERROR "${what} was not found. Run `make setup` on Debian or Ubuntu, or use the "
                        "conda-forge environment: `micromamba create -f environment.yml`.")
  endif()
endmacro()

find_package(Threads REQUIRED)

find_package(PkgConfig QUIET)
stepscope_require(PKG_CONFIG_FOUND "pkg-config")
pkg_check_modules(isal QUIET IMPORTED_TARGET libisal)
stepscope_require(isal_FOUND "ISA-L")
pkg_check_modules(zstd QUIET IMPORTED_TARGET libzstd)
stepscope_require(zstd_FOUND "libzstd")

foreach(package fmt CLI11 nlohmann_json)
  find_package(${package} QUIET)
  stepscope_require(${package}_FOUND ${package})
endforeach()

if(STEPSCOPE_TESTS)
  find_package(GTest QUIET)
  stepscope_require(GTest_FOUND "GoogleTest")
endif()
