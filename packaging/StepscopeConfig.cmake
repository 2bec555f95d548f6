# find_package(Stepscope) gives Stepscope::marks, for <stepscope/stepscope.h>.
if(NOT TARGET Stepscope::marks)
  get_filename_component(_stepscope_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(Stepscope::marks INTERFACE IMPORTED)
  set_target_properties(Stepscope::marks PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_stepscope_include}"
                                                    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  unset(_stepscope_include)
endif()
