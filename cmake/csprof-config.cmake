# find_package(csprof) gives the targets csprof::shared, csprof::static and csprof::program, and the
# function csprof_optimize().
include("${CMAKE_CURRENT_LIST_DIR}/csprof-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/csprof-optimize.cmake")
