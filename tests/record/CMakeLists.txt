add_executable(record_tests record_test.cc sampling_test.cc ${PROJECT_SOURCE_DIR}/src/record/job/ring.cc)
target_link_libraries(record_tests PRIVATE test_support stepscope_collect GTest::gtest_main)
target_compile_options(record_tests PRIVATE -O0)
add_test(NAME record COMMAND record_tests --gtest_brief=1)

add_executable(marked_job marked_job.cc)
target_include_directories(marked_job PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(marked_job PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(marked_job PRIVATE -fno-sanitize=all)
target_link_options(marked_job PRIVATE -fno-sanitize=all)

add_executable(graph_job graph_job.cc)
target_include_directories(graph_job PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(graph_job PRIVATE stepscope_ring)
target_compile_options(graph_job PRIVATE -fno-sanitize=all)
target_link_options(graph_job PRIVATE -fno-sanitize=all)

if(NOT STEPSCOPE_SANITIZE)
  add_executable(ring_race ring_race.cc ${PROJECT_SOURCE_DIR}/src/record/job/ring.cc
                           ${PROJECT_SOURCE_DIR}/src/record/collect/snapshot.cc)
  target_include_directories(ring_race PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # ThreadSanitizer ignores fences. That can only add reports, and the test checks what they order.
  target_compile_options(ring_race PRIVATE -fsanitize=thread -g1 $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(ring_race PRIVATE -fsanitize=thread)
  # Older runtimes cannot start under newer kernels' address randomisation.
  add_test(NAME ring_race COMMAND sh -c "setarch -R true 2>/dev/null && exec setarch -R $0; exec $0" $<TARGET_FILE:ring_race>)
endif()

# Others build these. This target tells clang-tidy how.
add_library(marked_programs OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/native_scope.cc
                                                    ${PROJECT_SOURCE_DIR}/examples/native/main.cc)
target_include_directories(marked_programs PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_executable(sample_python sample_python.cc)
target_link_libraries(sample_python PRIVATE stepscope_python nlohmann_json::nlohmann_json)
add_dependencies(stepscope sample_python) # The integration tests build no other test target.
