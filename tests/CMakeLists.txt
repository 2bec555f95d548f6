add_library(test_support STATIC unit/support.cc)
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC stepscope_workspace GTest::gmock)
target_compile_definitions(test_support PUBLIC STEPSCOPE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
list(FILTER sources EXCLUDE REGEX /support.cc$)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE test_support stepscope_export GTest::gtest_main)
# Tests are mostly macros, which take far longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)
stepscope_batch(unit_tests)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

# The daemon's tests put its folder on LD_LIBRARY_PATH.
add_library(nvml_double MODULE doubles/nvml.cc)
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY doubles)
# As with the real library, callers know its handles only as void*.
target_compile_options(nvml_double PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
add_dependencies(stepscope nvml_double) # The integration tests build no other test target.

if(STEPSCOPE_JOBS)
  add_subdirectory(record)
  add_subdirectory(fuzz)
endif()
