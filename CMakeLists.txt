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
  # False alarms inside std::string.
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-stringop-overread -Wno-array-bounds)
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

# Files are compiled in batches, which takes a third of the time. Names in unnamed namespaces must
# therefore differ within a folder.
option(STEPSCOPE_UNITY "Compile several files at once; turn it off for quick rebuilds" ON)
function(stepscope_batch target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STEPSCOPE_UNITY} UNITY_BUILD_BATCH_SIZE 16)
endfunction()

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
  stepscope_batch(stepscope_${name})
  # These only wait for people and sockets, so they are not worth the optimiser's time.
  if(name MATCHES "^(cli|control|daemon|telemetry)$" AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O3")
    target_compile_options(stepscope_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  # These checks take a quarter of the compiler's time. Where no raw bytes are handled, ASan covers them.
  if(STEPSCOPE_SANITIZE AND NOT name MATCHES "^(base|trace|read|digest|control|daemon|python|collect)$")
    target_compile_options(stepscope_${name} PRIVATE -fno-sanitize=null,alignment,pointer-overflow,vptr,object-size)
  endif()
endfunction()

stepscope_layer(base system::fmt Threads::Threads)
stepscope_layer(trace stepscope_base)
stepscope_layer(read stepscope_trace system::isal system::zstd system::archive system::sqlite3
                nlohmann_json::nlohmann_json)
stepscope_layer(write stepscope_read system::isal nlohmann_json::nlohmann_json)
stepscope_layer(table stepscope_read)
stepscope_layer(facts stepscope_table)
stepscope_layer(symptoms stepscope_facts)
stepscope_layer(digest stepscope_symptoms)
stepscope_layer(run stepscope_digest)
stepscope_layer(findings stepscope_run)
stepscope_layer(tables stepscope_findings)
stepscope_layer(workspace stepscope_tables)
stepscope_layer(sql stepscope_workspace system::sqlite3)
stepscope_layer(serve stepscope_sql system::beast)
target_sources(stepscope_serve PRIVATE ${STEPSCOPE_PAGE_SOURCE})
set_property(SOURCE ${STEPSCOPE_PAGE_SOURCE} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
stepscope_layer(export stepscope_serve stepscope_write)
stepscope_layer(cli stepscope_export CLI11::CLI11)

add_executable(stepscope src/main.cc)
target_link_libraries(stepscope PRIVATE stepscope_cli system::runtime)

include(cmake/Completion.cmake)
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
# Not with the manual, since slim container images drop share/doc.
install(DIRECTORY skills DESTINATION ${CMAKE_INSTALL_DATADIR}/stepscope)
include(cmake/Debian.cmake)

if(STEPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
