// Solves M x = b for a sparse, symmetric, positive definite M, many times over with the same shape
// and new values. Name every cell, call linear_plan() once, and then fill and solve at will.
#pragma once

#include "base/error.h"
#include "base/map.h"

struct cell {
    uint32_t low, high;
};

DEFINE_MAP(cell_map, struct cell, char)

// A cell, as seen from one of its two unknowns.
struct neighbour {
    uint32_t unknown, cell;
};

struct pivot {
    uint32_t unknown, neighbour_count;
};

// Zeroed but for `size`, it has only a diagonal. Cell N, for N below `size`, is on the diagonal.
struct linear_system {
    uint32_t size;
    double *cells, *right, *solution; // From linear_plan() on. Solving spoils the first two.

    struct cell_map off_diagonal;
    VEC(struct pivot) pivots;         // In order of elimination.
    VEC(struct neighbour) neighbours; // Of each pivot in turn.
    VEC(uint32_t) updates;            // For each pivot, the cell of each pair of its neighbours.
    VEC(uint32_t) core, core_cells;   // What was too tangled to eliminate.
    double *scratch;
};

MUST_CHECK struct error *linear_cell(struct linear_system *system, uint32_t row, uint32_t column,
                                     uint32_t *cell);
MUST_CHECK struct error *linear_plan(struct linear_system *system);

void linear_clear(struct linear_system *system);
void linear_solve(struct linear_system *system);

void linear_deinit(struct linear_system *system);
