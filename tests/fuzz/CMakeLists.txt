option(STEPSCOPE_FUZZ "Link the fuzzers; needs the compiler and flags of the sanitize preset" OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(STEPSCOPE_FUZZ)
  add_executable(fuzz ${sources} ${PROJECT_SOURCE_DIR}/src/record/job/ring.cc)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:fuzz> check)
else()
  # Only tells clang-tidy how these are compiled.
  add_library(fuzz OBJECT EXCLUDE_FROM_ALL ${sources})
endif()
target_link_libraries(fuzz PRIVATE test_support stepscope_daemon stepscope_collect system::archive)
