#include "profile/owed_zeros.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "profile/walk.h"

typedef VEC(struct body_entry) body_list;

struct payer {
    struct arena arena;
    body_list body, merged;
    THREADS_APART;
};

struct payment {
    const struct profile *profile;
    const struct owed_zeros *owed;
    VEC(struct payer) payers;
};

static struct error *add_zeros(struct payer *payer, struct location_list zeros)
{
    body_list body = payer->body, merged = payer->merged;
    TRY_ALLOC(VEC_RESERVE(&merged, body.count + zeros.count));
    merged.count = 0;
    for (size_t i = 0, zero = 0; i < body.count || zero < zeros.count;) {
        uint64_t own = i < body.count ? location_rank(body.items[i].at) : UINT64_MAX;
        uint64_t other = zero < zeros.count ? location_rank(zeros.items[zero]) : UINT64_MAX;
        merged.items[merged.count++] =
            own <= other ? body.items[i++] : (struct body_entry){.at = zeros.items[zero]};
        zero += other <= own;
    }
    payer->body = merged;
    payer->merged = body;
    return NULL;
}

static struct error *pay(struct payer *payer, const struct owed_zeros *owed,
                         struct context *context)
{
    const struct body_entry *entries = context->body.items;
    uint32_t real = context->body.count;
    while (real && entries[real - 1].at.offset >= FIRST_NOTE_OFFSET)
        real--;
    if (real == context->body.count)
        return NULL;
    TRY_ALLOC(VEC_RESERVE(&payer->body, real + 1));
    memcpy(payer->body.items, entries, real * sizeof *entries);
    payer->body.count = real;
    for (uint32_t i = real; i < context->body.count; i++) {
        struct location note = entries[i].at;
        TRY(add_zeros(
            payer, owed->tables.items[note.offset - FIRST_NOTE_OFFSET].items[note.discriminator]));
    }
    TRY_ALLOC(context->body.items =
                  arena_copy(&payer->arena, payer->body.items, payer->body.count, sizeof *entries));
    context->body.count = context->body.capacity = (uint32_t)payer->body.count;
    return NULL;
}

static struct error *pay_tree(void *context, unsigned worker, size_t index)
{
    const struct payment *payment = context;
    struct error *error = NULL;
    struct walk walk = {0};
    walk_start(&walk, payment->profile->root.children.items[index]);
    while (!error && walk_next_entering(&walk))
        error = pay(&payment->payers.items[worker], payment->owed, walk.context);
    return walk_finish_with(&walk, error);
}

struct error *profile_pay_zeros(struct profile *profile, const struct owed_zeros *owed,
                                unsigned threads)
{
    if (!owed->tables.count)
        return NULL;
    struct payment payment = {profile, owed, {0}};
    TRY_ALLOC(VEC_RESIZE(&payment.payers, threads));
    struct error *error = parallel_for(threads, profile->root.children.count, pay_tree, &payment);
    for (struct payer *payer = payment.payers.items; threads--; payer++) {
        arena_absorb(&profile->arena, &payer->arena);
        VEC_FREE(&payer->body);
        VEC_FREE(&payer->merged);
    }
    VEC_FREE(&payment.payers);
    return error;
}

void owed_zeros_deinit(struct owed_zeros *owed)
{
    for (size_t i = 0; i < owed->tables.count; i++)
        VEC_FREE(&owed->tables.items[i]);
    VEC_FREE(&owed->tables);
}
