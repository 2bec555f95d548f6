# Every library comes from the system. A missing one stops the build with the way to get it.
macro(stepscope_require found what)
  if(NOT ${found})
    message(FATAL_ERROR "${what} was not found. Run `make setup` on Debian or Ubuntu, or use the "
                        "conda-forge environment: `micromamba create -f environment.yml`.")
  endif()
endmacro()

if(EXISTS "$ENV{CONDA_PREFIX}/include/isa-l.h")
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

find_package(Threads REQUIRED)

# For C libraries that ship no CMake package everywhere. Defines system::NAME.
function(stepscope_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  stepscope_require(${name}_INCLUDE_DIR "The header ${header}")
  stepscope_require(${name}_LIBRARY "The library lib${name}")
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                                                   INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

stepscope_find_library(isal isa-l/igzip_lib.h)
stepscope_find_library(zstd zstd.h)
stepscope_find_library(sqlite3 sqlite3.h)

foreach(package fmt CLI11 nlohmann_json)
  find_package(${package} QUIET)
  stepscope_require(${package}_FOUND ${package})
endforeach()

# Debian splits this header-only library in two, and only pkg-config knows its options.
find_package(httplib CONFIG QUIET)
if(httplib_FOUND)
  add_library(system::httplib ALIAS httplib::httplib)
else()
  find_package(PkgConfig QUIET)
  stepscope_require(PKG_CONFIG_FOUND "pkg-config")
  pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
  stepscope_require(httplib_FOUND "cpp-httplib")
  add_library(system::httplib ALIAS PkgConfig::httplib)
endif()

if(STEPSCOPE_TESTS)
  find_package(GTest QUIET)
  stepscope_require(GTest_FOUND "GoogleTest")
endif()
