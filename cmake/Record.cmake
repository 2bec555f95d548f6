# What `stepscope record` loads into jobs. It is found from the program's own path.
set(job_files ${PROJECT_BINARY_DIR}/lib/stepscope)

# The job's libstdc++ and libgcc may be older or newer than ours, so these libraries keep their own.
function(stepscope_job_library target output_name)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${output_name} LIBRARY_OUTPUT_DIRECTORY ${job_files}
                                             BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
                                             INSTALL_RPATH_USE_LINK_PATH OFF)
  # Jobs have no sanitizer runtime.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  add_dependencies(stepscope ${target})
  install(TARGETS ${target} DESTINATION lib/stepscope)
endfunction()

stepscope_job_library(stepscope_ring stepscope_record src/record/job/ring.cc src/record/job/attach.cc
                      src/record/job/interface.cc src/record/job/python_interface.cc)
stepscope_job_library(stepscope_allocator stepscope_allocator src/record/torch/allocator.cc)
target_link_libraries(stepscope_allocator PRIVATE stepscope_ring)

foreach(name shim.cc sitecustomize.py stepscope_attach.py stepscope_hooks.py stepscope_python.py stepscope_shim.py)
  configure_file(src/record/torch/${name} ${job_files}/torch/${name} COPYONLY)
endforeach()
foreach(header record/job/interface.h record/torch/collectives.h record/torch/encoding.h)
  configure_file(src/${header} ${job_files}/torch/${header} COPYONLY)
endforeach()
configure_file(python/marks_only.py ${job_files}/torch/stepscope/__init__.py COPYONLY)
configure_file(python/stepscope/_marks.py ${job_files}/torch/stepscope/_marks.py COPYONLY)
foreach(name torch/stepscope_daemon.py torch/stepscope_profiler.py doctor/stepscope_doctor.py
             doctor/stepscope_checks.py doctor/stepscope_comparison.py doctor/stepscope_workload.py)
  configure_file(src/record/${name} ${job_files}/${name} COPYONLY)
endforeach()
install(DIRECTORY ${job_files}/doctor DESTINATION lib/stepscope PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${job_files}/torch DESTINATION lib/stepscope PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include/stepscope DESTINATION include)
install(FILES packaging/StepscopeConfig.cmake DESTINATION lib/cmake/Stepscope)

include(cmake/Cupti.cmake)
