# The recorder's NVIDIA source. It needs only headers: CUPTI and the driver are opened at run time.
option(STEPSCOPE_CUPTI "Build the source with which record sees NVIDIA's GPUs" ON)
if(NOT "$ENV{STEPSCOPE_CUPTI}" STREQUAL "") # For make and pip, which pass no options.
  set_property(CACHE STEPSCOPE_CUPTI PROPERTY VALUE $ENV{STEPSCOPE_CUPTI})
endif()
if(NOT STEPSCOPE_CUPTI)
  message(STATUS "The CUPTI source is left out, since STEPSCOPE_CUPTI is off.")
  file(REMOVE ${job_files}/libstepscope_cupti.so)
  return()
endif()

# pip installs NVIDIA's packages for the build, and scikit-build-core says where.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE pip_roots)
# Those of our scripts, newest first. Their arrival makes CMake run again.
file(GLOB fetched_roots CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/cuda-*/ready)
list(TRANSFORM fetched_roots REPLACE /ready$ "")
list(REVERSE fetched_roots)
set(cuda_roots ${CUDAToolkit_ROOT} ${pip_roots} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} ${fetched_roots}
               /usr/local/cuda /opt/cuda /usr)

set(STEPSCOPE_CUDA_ROOT "" CACHE PATH "The only folder to search for CUDA's and CUPTI's headers")
if(STEPSCOPE_CUDA_ROOT)
  set(cuda_roots ${STEPSCOPE_CUDA_ROOT})
endif()

# Sets cuda_includes if one folder has all the headers, from CUDA 12 or later.
function(stepscope_find_cuda_headers root)
  set(folders)
  foreach(header cuda.h cuda_occupancy.h crt/host_defines.h cupti_activity.h)
    unset(cuda_folder)
    find_path(cuda_folder ${header} NO_CACHE NO_DEFAULT_PATH PATHS ${root}
              PATH_SUFFIXES include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
                            targets/sbsa-linux/include)
    if(NOT cuda_folder)
      return()
    endif()
    list(APPEND folders ${cuda_folder})
  endforeach()
  list(GET folders 0 first)
  file(STRINGS ${first}/cuda.h line REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${line}")
  if(cuda_version GREATER_EQUAL 12000)
    list(REMOVE_DUPLICATES folders)
    set(cuda_includes ${folders} PARENT_SCOPE)
  endif()
endfunction()

foreach(root ${cuda_roots})
  if(NOT cuda_includes)
    stepscope_find_cuda_headers(${root})
  endif()
endforeach()
if(NOT cuda_includes AND NOT STEPSCOPE_CUDA_ROOT)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/cuda_headers.sh)
  stepscope_find_cuda_headers(${PROJECT_SOURCE_DIR}/build/cuda-headers)
endif()
if(NOT cuda_includes)
  set(cause "were not found, and pip could not install them (see above)")
  if(STEPSCOPE_CUDA_ROOT)
    set(cause "are not in STEPSCOPE_CUDA_ROOT (${STEPSCOPE_CUDA_ROOT})")
  endif()
  message(FATAL_ERROR "The headers of CUDA 12 or 13 with CUPTI ${cause}. `stepscope record` needs them for NVIDIA's GPUs.\n"
                      "  To use a toolkit, set CUDA_HOME to its folder.\n"
                      "  To build without them, set STEPSCOPE_CUPTI=OFF in the environment or with -D.\n")
endif()
message(STATUS "CUPTI's headers: ${cuda_includes}")

file(GLOB cupti_sources CONFIGURE_DEPENDS src/record/cupti/*.cc)
stepscope_job_library(stepscope_cupti stepscope_cupti ${cupti_sources})
target_include_directories(stepscope_cupti SYSTEM PRIVATE ${cuda_includes})
target_link_libraries(stepscope_cupti PRIVATE stepscope_ring)

if(STEPSCOPE_TESTS)
  # The tests compile these against each release's headers. This target tells clang-tidy how.
  add_library(cupti_doubles OBJECT EXCLUDE_FROM_ALL tests/doubles/cuda_driver.cc tests/doubles/cupti.cc
                                                    tests/integration/cupti/job.cc)
  target_include_directories(cupti_doubles PRIVATE src)
  target_include_directories(cupti_doubles SYSTEM PRIVATE ${cuda_includes})
endif()
