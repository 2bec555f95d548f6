# The module stepscope._core. In a build tree it lands in python/stepscope beside links to the
# package's sources, so that putting python/ on the path is enough to import it.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
stepscope_require(Python_FOUND "Python 3.10 or later, with its headers," python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/python/*.cc)
get_target_property(has_private_runtime system::runtime INTERFACE_LINK_OPTIONS)
if(has_private_runtime AND NOT SKBUILD)
  # nanobind's backend cannot share exceptions with a libstdc++ that is linked in, so it is linked in too. That
  # serves one version of Python, or from 3.12 on also all later ones.
  find_package(Python QUIET COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS STABLE_ABI ${sources})
  target_link_libraries(_core PRIVATE system::runtime)
else()
  # With the package nanobind-backend, one module serves Python 3.10 and later.
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend ${sources})
  if(NOT SKBUILD) # Stands in for that package in a build tree, and is never installed.
    nanobind_add_backend(nanobind_backend NB_SUPPRESS_WARNINGS)
    set_target_properties(nanobind_backend PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
    add_dependencies(_core nanobind_backend)
  endif()
  # Python would prefer a module that an earlier build made for its version alone.
  file(GLOB outdated ${PROJECT_BINARY_DIR}/python/stepscope/_core.cpython-*)
  if(outdated)
    file(REMOVE ${outdated})
  endif()
endif()
foreach(target nanobind_backend nanobind-static-fa nanobind-static nanobind-static-abi3)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE -w)
  endif()
endforeach()
target_link_libraries(_core PRIVATE stepscope_export)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/stepscope)

# Only a wheel asks for this component. Its prefix is not where modules go.
cmake_path(APPEND SKBUILD_PLATLIB_DIR stepscope OUTPUT_VARIABLE destination)
install(TARGETS _core DESTINATION ${destination} COMPONENT python EXCLUDE_FROM_ALL)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/stepscope)
file(GLOB package CONFIGURE_DEPENDS python/stepscope/*)
foreach(path ${package})
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/python/stepscope/${name} SYMBOLIC)
endforeach()
