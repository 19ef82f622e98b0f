// Vtable counts: which types the objects at each source position had.
#include "generate/lines.h"

static struct error *count_access(struct generator *generator, const struct count_entry *access)
{
    const char *symbol = binary_vtable_at(generator->binary, access->key.to);
    const struct source_span *span = NULL;
    if (symbol)
        TRY(binary_source_at(generator->binary, access->key.from, &span));
    if (!span)
        return NULL;
    struct profile *profile = generator->profile;
    struct context *node;
    TRY(lines_node(generator, span->scope, &node));
    const struct name *vtable = names_intern(&profile->names, symbol, strlen(symbol));
    TRY_ALLOC(vtable);
    uint64_t *count =
        profile_vtable_count(profile, node, lines_location(generator, span->at), vtable);
    TRY_ALLOC(count);
    profile_add(profile, count, access->value);
    return NULL;
}

struct error *generate_vtables(struct binary *binary, const struct counts *accesses,
                               const struct generate_options *options, struct profile *profile)
{
    struct shared_names names = {PTHREAD_MUTEX_INITIALIZER, &profile->names};
    struct generator generator = {
        .options = options, .binary = binary, .names = &names, .profile = profile};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < accesses->entries.count; i++)
        error = count_access(&generator, &accesses->entries.items[i]);
    generator_deinit(&generator);
    return error;
}
