# The page is bundled from a copy in the build folder, so that the build writes nothing elsewhere.
find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)
set(source ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)

add_custom_command(OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${source}/package.json ${source}/package-lock.json .
  COMMAND ${NPM} ci --engine-strict --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
          --no-update-notifier --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${source}/package.json ${source}/package-lock.json
  COMMENT "Installing the explore page's libraries"
  VERBATIM)

add_custom_command(OUTPUT files.cpp notices.txt
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${source}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${source}/bundle.js ${source}/tsconfig.json .
  COMMAND ${NODE} bundle.js files.cpp notices.txt
  DEPENDS packages.stamp ${source}/bundle.js ${source}/tsconfig.json ${page_sources}
  COMMENT "Bundling the explore page"
  VERBATIM)

add_library(varve_page STATIC files.cpp)
