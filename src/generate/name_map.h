// From a name in one table to the same name in another.
#pragma once

#include "base/map.h"
#include "base/names.h"

DEFINE_MAP(name_map, const struct name *, const struct name *)
