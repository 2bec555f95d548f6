file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE stepscope_export GTest::gmock GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE STEPSCOPE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Tests are mostly macros, which take far longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
