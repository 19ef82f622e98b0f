# The step that csprof_optimize() runs after a build. A profile that has aged must not stop one.
execute_process(COMMAND "${CSPROF}" check "${PROFILE}" "--binary=${BINARY}"
                RESULT_VARIABLE status OUTPUT_VARIABLE verdict ERROR_VARIABLE verdict)
if(status)
  string(REPLACE "\n" "\n " verdict " ${verdict}") # CMake leaves indented lines as they are.
  message(WARNING "csprof: the profile of ${NAME} fails its check; to make a new one, build the "
                  "target ${TRAIN}\n${verdict}")
endif()
