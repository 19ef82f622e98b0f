// Control-flow graphs are nearly trees, so Gaussian elimination that takes the unknowns with the
// fewest neighbours first removes almost all of them and makes few new cells. It stops where an
// unknown has many neighbours, which keeps its cost linear. Conjugate gradients solve the rest.
#include "estimate/linear.h"

enum { MOST_NEIGHBOURS = 16, MOST_GRADIENT_STEPS = 40 };

#define TOLERANCE 1e-6

struct error *linear_cell(struct linear_system *system, uint32_t row, uint32_t column,
                          uint32_t *cell)
{
    *cell = row;
    if (row == column)
        return NULL;
    struct cell_map_entry *entry =
        cell_map_put(&system->off_diagonal, (struct cell){MIN(row, column), MAX(row, column)});
    TRY_ALLOC(entry);
    *cell = system->size + (uint32_t)(entry - system->off_diagonal.items);
    return NULL;
}

static struct cell cell_ends(const struct linear_system *system, uint32_t cell)
{
    return system->off_diagonal.items[cell - system->size].key;
}

// Planning

// Links are numbered from 1, so that 0 ends a list.
struct neighbour_link {
    struct neighbour neighbour;
    uint32_t next;
};

struct unknown {
    uint32_t first_link, degree;
    bool eliminated;
};

struct planner {
    struct linear_system *system;
    struct unknown *unknowns;
    VEC(struct neighbour_link) links;
    VEC(uint32_t) candidates;
};

static struct error *add_link(struct planner *planner, uint32_t from, struct neighbour to)
{
    struct unknown *unknown = &planner->unknowns[from];
    TRY_ALLOC(VEC_PUSH(&planner->links, (struct neighbour_link){to, unknown->first_link}));
    unknown->first_link = (uint32_t)planner->links.count;
    unknown->degree++;
    return NULL;
}

static struct error *link_new_cells(struct planner *planner)
{
    const struct linear_system *system = planner->system;
    while (planner->links.count / 2 < system->off_diagonal.count) {
        uint32_t cell = system->size + (uint32_t)(planner->links.count / 2);
        struct cell ends = cell_ends(system, cell);
        TRY(add_link(planner, ends.low, (struct neighbour){ends.high, cell}));
        TRY(add_link(planner, ends.high, (struct neighbour){ends.low, cell}));
    }
    return NULL;
}

static struct error *eliminate(struct planner *planner, uint32_t pivot)
{
    struct linear_system *system = planner->system;
    struct unknown *unknown = &planner->unknowns[pivot];
    unknown->eliminated = true;
    TRY_ALLOC(VEC_PUSH(&system->pivots, (struct pivot){pivot, unknown->degree}));
    size_t first = system->neighbours.count;
    for (uint32_t at = unknown->first_link; at; at = planner->links.items[at - 1].next) {
        struct neighbour neighbour = planner->links.items[at - 1].neighbour;
        if (planner->unknowns[neighbour.unknown].eliminated)
            continue;
        planner->unknowns[neighbour.unknown].degree--;
        for (size_t i = first; i < system->neighbours.count; i++) {
            uint32_t cell;
            TRY(linear_cell(system, neighbour.unknown, system->neighbours.items[i].unknown, &cell));
            TRY_ALLOC(VEC_PUSH(&system->updates, cell));
        }
        TRY_ALLOC(VEC_PUSH(&system->neighbours, neighbour));
        TRY_ALLOC(VEC_PUSH(&planner->candidates, neighbour.unknown));
    }
    return link_new_cells(planner);
}

static struct error *eliminate_up_to(struct planner *planner, uint32_t degree)
{
    for (uint32_t start = 0; start < planner->system->size; start++) {
        TRY_ALLOC(VEC_PUSH(&planner->candidates, start));
        while (planner->candidates.count) {
            uint32_t pivot = planner->candidates.items[--planner->candidates.count];
            if (!planner->unknowns[pivot].eliminated && planner->unknowns[pivot].degree <= degree)
                TRY(eliminate(planner, pivot));
        }
    }
    return NULL;
}

static struct error *plan(struct planner *planner)
{
    struct linear_system *system = planner->system;
    TRY_ALLOC(planner->unknowns);
    TRY(link_new_cells(planner));
    for (uint32_t degree = 2; degree <= MOST_NEIGHBOURS; degree += 1 + degree / 4)
        TRY(eliminate_up_to(planner, degree));
    for (uint32_t i = 0; i < system->size; i++)
        if (!planner->unknowns[i].eliminated)
            TRY_ALLOC(VEC_PUSH(&system->core, i));
    for (uint32_t i = 0; i < system->off_diagonal.count; i++) {
        struct cell ends = system->off_diagonal.items[i].key;
        if (!planner->unknowns[ends.low].eliminated && !planner->unknowns[ends.high].eliminated)
            TRY_ALLOC(VEC_PUSH(&system->core_cells, system->size + i));
    }
    return NULL;
}

struct error *linear_plan(struct linear_system *system)
{
    size_t size = (size_t)system->size + 1;
    struct planner planner = {system, .unknowns = calloc(size, sizeof(struct unknown))};
    struct error *error = plan(&planner);
    free(planner.unknowns);
    VEC_FREE(&planner.links);
    VEC_FREE(&planner.candidates);
    TRY(error);
    TRY_ALLOC(system->cells = calloc(size + system->off_diagonal.count, sizeof(double)));
    TRY_ALLOC(system->right = calloc(size, sizeof(double)));
    TRY_ALLOC(system->solution = calloc(size, sizeof(double)));
    TRY_ALLOC(system->scratch = calloc(2 * size, sizeof(double)));
    return NULL;
}

// Solving

void linear_clear(struct linear_system *system)
{
    memset(system->cells, 0, (system->size + system->off_diagonal.count) * sizeof(double));
    memset(system->right, 0, system->size * sizeof(double));
    memset(system->solution, 0, system->size * sizeof(double));
}

static void eliminate_pivots(struct linear_system *system)
{
    double *cells = system->cells;
    size_t first = 0, update = 0;
    for (size_t p = 0; p < system->pivots.count; p++) {
        struct pivot pivot = system->pivots.items[p];
        for (size_t i = first; i < first + pivot.neighbour_count; i++) {
            struct neighbour neighbour = system->neighbours.items[i];
            double factor = cells[neighbour.cell] / cells[pivot.unknown];
            cells[neighbour.unknown] -= factor * cells[neighbour.cell];
            system->right[neighbour.unknown] -= factor * system->right[pivot.unknown];
            for (size_t j = first; j < i; j++)
                cells[system->updates.items[update++]] -=
                    factor * cells[system->neighbours.items[j].cell];
        }
        first += pivot.neighbour_count;
    }
}

static void substitute_pivots(struct linear_system *system)
{
    size_t next = system->neighbours.count;
    for (size_t p = system->pivots.count; p--;) {
        struct pivot pivot = system->pivots.items[p];
        double rest = system->right[pivot.unknown];
        for (uint32_t i = 0; i < pivot.neighbour_count; i++) {
            struct neighbour neighbour = system->neighbours.items[--next];
            rest -= system->cells[neighbour.cell] * system->solution[neighbour.unknown];
        }
        system->solution[pivot.unknown] = rest / system->cells[pivot.unknown];
    }
}

static void multiply_core(const struct linear_system *system, const double *vector, double *product)
{
    for (size_t n = 0; n < system->core.count; n++) {
        uint32_t i = system->core.items[n];
        product[i] = system->cells[i] * vector[i];
    }
    for (size_t i = 0; i < system->core_cells.count; i++) {
        uint32_t cell = system->core_cells.items[i];
        struct cell ends = cell_ends(system, cell);
        product[ends.low] += system->cells[cell] * vector[ends.high];
        product[ends.high] += system->cells[cell] * vector[ends.low];
    }
}

// Its squared length, with each unknown scaled by its diagonal cell.
static double core_norm(const struct linear_system *system, const double *vector)
{
    double sum = 0;
    for (size_t n = 0; n < system->core.count; n++) {
        uint32_t i = system->core.items[n];
        sum += vector[i] * vector[i] / system->cells[i];
    }
    return sum;
}

// It starts from zero, so that stopping early gives too little of the answer and never too much.
static void solve_core(struct linear_system *system)
{
    double *residual = system->right, *direction = system->scratch;
    double *product = direction + system->size;
    double enough = TOLERANCE * core_norm(system, residual), previous = 0;
    for (int step = 0; step < MOST_GRADIENT_STEPS; step++) {
        double norm = core_norm(system, residual), kept = step ? norm / previous : 0;
        if (norm <= enough)
            return;
        for (size_t n = 0; n < system->core.count; n++) {
            uint32_t i = system->core.items[n];
            direction[i] = residual[i] / system->cells[i] + kept * direction[i];
        }
        multiply_core(system, direction, product);
        double curvature = 0;
        for (size_t n = 0; n < system->core.count; n++) {
            uint32_t i = system->core.items[n];
            curvature += direction[i] * product[i];
        }
        if (!(curvature > 0))
            return;
        for (size_t n = 0; n < system->core.count; n++) {
            uint32_t i = system->core.items[n];
            system->solution[i] += norm / curvature * direction[i];
            residual[i] -= norm / curvature * product[i];
        }
        previous = norm;
    }
}

void linear_solve(struct linear_system *system)
{
    eliminate_pivots(system);
    solve_core(system);
    substitute_pivots(system);
}

void linear_deinit(struct linear_system *system)
{
    free(system->cells);
    free(system->right);
    free(system->solution);
    free(system->scratch);
    cell_map_deinit(&system->off_diagonal);
    VEC_FREE(&system->pivots);
    VEC_FREE(&system->neighbours);
    VEC_FREE(&system->updates);
    VEC_FREE(&system->core);
    VEC_FREE(&system->core_cells);
}
