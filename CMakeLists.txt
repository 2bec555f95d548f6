cmake_minimum_required(VERSION 3.25)
file(READ src/base/version.cc version_source)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_source}")
project(stepscope VERSION ${version} LANGUAGES CXX)

option(STEPSCOPE_TESTS "Build the tests" OFF)
option(STEPSCOPE_JOBS "Build daemon, capture and record, which need Linux" ${LINUX})
option(STEPSCOPE_PYTHON "Build the Python module; needs nanobind in that Python" OFF)
option(STEPSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Never lib64 or lib/ARCH: every kind of install has one layout, so the program finds its files from its own path.
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)

include(cmake/Dependencies.cmake)
include(cmake/Page.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds) # False alarms inside std::string.
endif()
if(STEPSCOPE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(STEPSCOPE_SANITIZE _GLIBCXX_ASSERTIONS)
endif()

# Parsing these is most of the time that a small file takes to compile.
add_library(stepscope_headers OBJECT src/base/pages.cc)
target_include_directories(stepscope_headers PRIVATE src)
target_link_libraries(stepscope_headers PRIVATE system::fmt Threads::Threads)
target_precompile_headers(stepscope_headers PRIVATE <algorithm> <array> <functional> <map> <memory> <mutex>
                          <optional> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

# One library per folder of src/. Each links only to folders before it.
function(stepscope_layer folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cc)
  if(NOT STEPSCOPE_JOBS)
    list(FILTER sources EXCLUDE REGEX /src/cli/jobs/)
  endif()
  add_library(stepscope_${name} STATIC ${sources})
  target_include_directories(stepscope_${name} PUBLIC src)
  target_link_libraries(stepscope_${name} PUBLIC ${ARGN})
  target_precompile_headers(stepscope_${name} REUSE_FROM stepscope_headers)
endfunction()

stepscope_layer(base system::fmt Threads::Threads)
stepscope_layer(trace stepscope_base)
stepscope_layer(read stepscope_trace system::isal system::zstd nlohmann_json::nlohmann_json)
stepscope_layer(write stepscope_trace system::isal nlohmann_json::nlohmann_json)
stepscope_layer(table stepscope_trace)
stepscope_layer(analysis stepscope_read stepscope_table)
stepscope_layer(sql stepscope_analysis system::sqlite3)
stepscope_layer(serve stepscope_sql system::httplib)
target_sources(stepscope_serve PRIVATE ${STEPSCOPE_PAGE_SOURCE})
stepscope_layer(export stepscope_serve stepscope_write)
stepscope_layer(cli stepscope_export CLI11::CLI11)

add_executable(stepscope src/main.cc)
target_link_libraries(stepscope PRIVATE stepscope_cli system::runtime)

if(STEPSCOPE_JOBS)
  include(cmake/Jobs.cmake)
  include(cmake/Record.cmake)
endif()
if(STEPSCOPE_PYTHON)
  include(cmake/Python.cmake)
endif()

install(TARGETS stepscope)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(cmake/Debian.cmake)

if(STEPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
