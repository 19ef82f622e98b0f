// The comma-separated lists of the options `pid` and `comm`.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

MUST_CHECK struct error *pid_list_check(const char *list);
bool pid_list_has(const char *list, int32_t pid);
bool comm_list_has(const char *list, struct bytes comm);
