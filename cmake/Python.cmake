# The module stepscope._core. In a build tree it lands in python/stepscope beside links to the
# package's sources, so that putting python/ on the path is enough to import it.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
stepscope_require(Python_FOUND "Python 3.10 or later, with its headers," python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/python/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE stepscope_export system::runtime)
target_compile_options(nanobind-static PRIVATE -w)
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
