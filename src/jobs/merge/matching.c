#include "jobs/merge/matching.h"

#include "binary/producer.h"
#include "fit/match.h"
#include "fit/stems.h"
#include "profile/walk.h"
#include "trace/file_list.h"

enum { NAMES_SHOWN = 5 };

enum fate { FATE_KEPT, FATE_RENAMED, FATE_AMBIGUOUS, FATE_ABSENT };

// A function that has a profile, at any depth.
struct weighed_name {
    const struct name *name;
    uint64_t samples;
};

typedef VEC(struct weighed_name) weighed_names;

struct error *matching_init(struct matching *matching, const char *binary_path, bool for_gcc,
                            const struct binary_options *options)
{
    TRY(binary_open(binary_path, options, &matching->binary));
    TRY(binary_check_usable(matching->binary));
    return outline_init(&matching->outline, matching->binary,
                        binary_compiler_reading(matching->binary, for_gcc), options->threads);
}

void matching_deinit(struct matching *matching)
{
    renaming_deinit(&matching->renaming);
    outline_deinit(&matching->outline);
    binary_close(matching->binary);
}

static struct error *choose_names(struct matching *matching, const struct profile *profile,
                                  const struct match *matches, const struct renaming *given)
{
    renaming_clear(&matching->renaming);
    for (size_t id = 0; id < profile->names.by_id.count; id++) {
        const struct name *name = profile->names.by_id.items[id];
        const struct renaming_entry *chosen = given ? renaming_find(given, name_guid(name)) : NULL;
        bool is_whole = key_length(name->text) == name->length || is_copy_name(name->text);
        const struct outlined *function = is_whole ? matches[id].function : NULL;
        if (!chosen && (!function || name_guid(function->name) == name_guid(name)))
            continue;
        struct renaming_entry *entry = renaming_put(&matching->renaming, name_guid(name));
        TRY_ALLOC(entry);
        entry->value = chosen ? chosen->value : function->name;
    }
    return NULL;
}

static int compare_weighed_names(const void *left, const void *right)
{
    const struct weighed_name *a = left;
    const struct weighed_name *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : name_compare(a->name, b->name);
}

// The hottest first.
static struct error *weigh_names(const struct profile *profile, weighed_names *names)
{
    TRY_ALLOC(VEC_RESIZE(names, profile->names.by_id.count));
    struct walk walk = {.order = WALK_ANY_ORDER};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        struct weighed_name *entry = &names->items[context->function->id];
        entry->name = context->function;
        for (uint32_t i = 0; i < context->body.count; i++)
            if (!(context->attributes & CONTEXT_ALSO_IN_BASE))
                accumulate(&entry->samples, context->body.items[i].count);
    }
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++)
        if (names->items[i].name)
            names->items[kept++] = names->items[i];
    names->count = kept;
    VEC_SORT(names, compare_weighed_names);
    return walk_finish(&walk);
}

static enum fate fate_of(const struct matching *matching, const struct match *matches,
                         const struct name *name)
{
    if (renaming_find(&matching->renaming, name_guid(name)))
        return FATE_RENAMED;
    enum match_kind kind = matches[name->id].kind;
    if (kind == MATCH_AMBIGUOUS)
        return FATE_AMBIGUOUS;
    return kind == MATCH_NONE || kind == MATCH_RENAMED ? FATE_ABSENT : FATE_KEPT;
}

static void list_names(const struct matching *matching, const struct match *matches,
                       const weighed_names *names, enum fate fate)
{
    for (size_t i = 0, shown = 0; i < names->count && shown < NAMES_SHOWN; i++) {
        const struct name *name = names->items[i].name;
        if (fate_of(matching, matches, name) != fate)
            continue;
        shown++;
        buffer_text(matching->account, "    ");
        append_recorded_name(matching->account, name->text);
        const struct renaming_entry *renamed = renaming_find(&matching->renaming, name_guid(name));
        buffer_text(matching->account, renamed ? " -> " : "");
        append_recorded_name(matching->account, renamed ? renamed->value->text : "");
        buffer_char(matching->account, '\n');
    }
}

static void describe_fate(const struct matching *matching, const struct match *matches,
                          const weighed_names *names, enum fate fate)
{
    static const char *const words[] = {
        [FATE_KEPT] = "had the right name",
        [FATE_RENAMED] = "renamed",
        [FATE_AMBIGUOUS] = "left alone, as the match is ambiguous; choose with --remapping-file",
        [FATE_ABSENT] = "left alone, as nothing in the binary matches"};
    size_t count = 0;
    double samples = 0, all = 0;
    for (size_t i = 0; i < names->count; i++) {
        bool has_fate = fate_of(matching, matches, names->items[i].name) == fate;
        count += has_fate;
        samples += has_fate ? (double)names->items[i].samples : 0;
        all += (double)names->items[i].samples;
    }
    if (count || fate == FATE_RENAMED)
        buffer_printf(matching->account, "  %zu (%.1f%% of the counts) %s\n", count,
                      100 * samples / MAX(all, 1), words[fate]);
    if (fate != FATE_KEPT)
        list_names(matching, matches, names, fate);
}

static struct error *give_account(const struct matching *matching, const struct profile *profile,
                                  const char *path, const struct match *matches)
{
    weighed_names names = {0};
    struct error *error = weigh_names(profile, &names);
    if (!error)
        buffer_printf(matching->account, "csprof: matched the %zu functions of %s with %s\n",
                      names.count, path, binary_info(matching->binary)->path);
    for (enum fate fate = FATE_KEPT; !error && fate <= FATE_ABSENT; fate++)
        describe_fate(matching, matches, &names, fate);
    VEC_FREE(&names);
    return error;
}

struct error *matching_rename(struct matching *matching, const struct profile *profile,
                              const char *path, const struct renaming *given)
{
    struct match *matches;
    struct error *error = match_names(&matching->outline, profile, &matches);
    if (!error)
        error = choose_names(matching, profile, matches, given);
    if (!error && matching->account)
        error = give_account(matching, profile, path, matches);
    free(matches);
    return error;
}
