// What the binary shows of each call: whether a compiler that sees only the caller's file has the
// callee's body. It then inlines a nested profile, or else adds it to the callee's own. For any
// other call it may do neither, and the nested counts are lost.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum call_reach {
    REACH_UNSURE,    // Another file, an indirect call, an alias, or a call that is not in the code.
    REACH_SAME_FILE, // Other files may define or call the callee too.
    REACH_PRIVATE,   // The callee is the file's own.
};

struct sited_call {
    const struct name *caller, *callee; // The profile's own.
    struct location site;
};

DEFINE_MAP(reach_map, struct sited_call, enum call_reach)

// For a context that has a caller.
static inline enum call_reach reach_of(const struct reach_map *reaches,
                                       const struct context *callee)
{
    const struct reach_map_entry *entry =
        reach_map_find(reaches, (struct sited_call){callee->parent->function, callee->function,
                                                    callee->call_site});
    return entry ? entry->value : REACH_UNSURE;
}
