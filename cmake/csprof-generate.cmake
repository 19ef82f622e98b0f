# The step of TARGET-train that makes a profile for each binary from FOLDER/perf.data. One without
# samples is passed over, as long as another has some.
cmake_policy(VERSION 3.20)
set(fewest_samples 100)

# The user's flags may ask for the account too.
set(stats "${FOLDER}/stats.json")
if(FLAGS MATCHES ".*;--?stats[=;]([^;]+)")
  set(stats "${CMAKE_MATCH_1}")
endif()

set(any_written FALSE)
foreach(name binary profile IN ZIP_LISTS NAMES BINARIES PROFILES)
  file(REMOVE "${stats}")
  execute_process(COMMAND "${CSPROF}" gen "--binary=${binary}" "${FOLDER}/perf.data"
                          "--stats=${stats}" ${FLAGS} -o "${profile}"
                  RESULT_VARIABLE status ERROR_VARIABLE messages)
  set(used "")
  if(EXISTS "${stats}")
    file(READ "${stats}" account)
    string(JSON total GET "${account}" binaries 0 samples total)
    string(JSON used GET "${account}" binaries 0 samples used)
    math(EXPR one_percent "${total} / 100")
  endif()
  string(STRIP "${messages}" messages)
  if(used EQUAL 0 AND NOT NAMES STREQUAL name)
    message(WARNING "csprof: the training saw none of ${name}, so it gets no new profile. Train "
                    "with a COMMAND that uses it, or take it out of csprof_optimize()")
    continue()
  endif()
  message(NOTICE "${messages}")
  if(used LESS fewest_samples OR used LESS one_percent)
    message(WARNING "csprof: the training saw almost none of ${name}: ${used} of ${total} samples. "
                    "Train with a COMMAND that keeps it busy for some seconds")
  endif()
  if(status)
    message(FATAL_ERROR "csprof: there is no new profile for ${name}")
  endif()
  set(any_written TRUE)
endforeach()
if(NOT any_written)
  message(FATAL_ERROR "csprof: there is no new profile")
endif()
