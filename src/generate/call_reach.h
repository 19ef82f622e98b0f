// Finding out from the code which callees are within their caller's file.
#pragma once

#include "binary/binary.h"
#include "profile/call_reach.h"

// Fills an empty map with the direct and the inlined calls in the functions of the profile.
MUST_CHECK struct error *find_call_reaches(struct binary *binary, const struct profile *profile,
                                           unsigned threads, struct reach_map *reaches);

// The binary's function for each name of a profile, by the name's id; NULL if it has no code of its
// own. The caller frees the array, which is NULL if memory ran out.
const struct function **functions_by_name(const struct binary *binary, const struct names *names);
