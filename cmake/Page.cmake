# Bundles web/ into a source file. Sets STEPSCOPE_PAGE_SOURCE.
find_program(NODE node)
find_program(NPM npm)
stepscope_require(NODE Node.js nodejs)
stepscope_require(NPM npm npm)

set(web ${PROJECT_SOURCE_DIR}/web)
set(STEPSCOPE_PAGE_SOURCE ${PROJECT_BINARY_DIR}/page/page.cc)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)

# npm itself writes this file last, so presets that share the folder install only once.
add_custom_target(
  page_packages
  COMMAND sh -c "test node_modules/.package-lock.json -nt package-lock.json || '${NPM}' ci --ignore-scripts --include=dev"
  WORKING_DIRECTORY ${web}
  VERBATIM)
add_custom_command(
  OUTPUT ${STEPSCOPE_PAGE_SOURCE}
  COMMAND ${NODE} ${web}/build.mjs ${PROJECT_BINARY_DIR}/page
  DEPENDS page_packages ${page_sources} ${web}/build.mjs ${web}/package-lock.json
  COMMENT "Bundling the viewer")
