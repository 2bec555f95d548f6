# The commands that deal with running jobs, which need Linux.
find_package(OpenSSL QUIET)
stepscope_require(OpenSSL_FOUND OpenSSL libssl-dev)

stepscope_layer(process stepscope_base)
stepscope_layer(control stepscope_process system::beast nlohmann_json::nlohmann_json OpenSSL::SSL)
stepscope_layer(telemetry stepscope_control ${CMAKE_DL_LIBS})
stepscope_layer(daemon stepscope_telemetry stepscope_write)
stepscope_layer(record/python stepscope_process)
stepscope_layer(record/collect stepscope_python stepscope_telemetry stepscope_write)
target_link_libraries(stepscope_cli PUBLIC stepscope_daemon stepscope_collect)
set_property(SOURCE src/cli/program.cc APPEND PROPERTY COMPILE_DEFINITIONS STEPSCOPE_JOBS)

install(FILES packaging/stepscope.service DESTINATION lib/systemd/system)
