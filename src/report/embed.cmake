# Joins the files of page/ and d3-hierarchy into the texts report_page and recipes_page.

find_file(CSPROF_D3_HIERARCHY d3-hierarchy.min.js REQUIRED
          PATHS /usr/share/nodejs/d3-hierarchy/dist DOC "The browser build of d3-hierarchy")
find_file(CSPROF_D3_HIERARCHY_LICENCE copyright REQUIRED NO_DEFAULT_PATH
          PATHS /usr/share/doc/node-d3-hierarchy DOC "Its licence, which every report carries")

function(read_files variable)
  set(joined "")
  foreach(path ${ARGN})
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND joined "${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# Fills in the page's file from the caller's variables.
function(embed_page target name file)
  read_files(page ${file})
  string(CONFIGURE "${page}" page @ONLY)
  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.c CONTENT "const unsigned char ${name}[] = {${bytes}0};\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

function(embed_report_page target)
  read_files(STYLE theme.css layout.css)
  read_files(SCRIPT dom.js names.js address.js profile.js change.js overview.js account.js
             flame_colours.js flame.js table.js choices.js callers.js counts.js function.js main.js)
  read_files(LIBRARY ${CSPROF_D3_HIERARCHY})
  read_files(LICENCE ${CSPROF_D3_HIERARCHY_LICENCE})
  string(REPLACE "<" "&lt;" LICENCE "${LICENCE}")
  embed_page(${target} report_page index.html)

  read_files(STYLE theme.css layout.css recipes.css)
  read_files(SCRIPT dom.js names.js recipes.js)
  embed_page(${target} recipes_page recipes.html)
endfunction()
