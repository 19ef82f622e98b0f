// Drives libcsprof through its public header alone, for test_library.py. The words of the command
// line are steps on a stack of profiles, such as: read a.prof read b.prof merge format 1 write -
#include <csprof.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Programs that are already compiled depend on all of these.
#define PIN_FIELD(type, field, at) _Static_assert(offsetof(struct type, field) == (at), #field)
#define PIN_VALUE(name, value) _Static_assert((name) == (value), #name)
PIN_FIELD(csprof_options, warn, 8);
PIN_FIELD(csprof_options, warn_data, 16);
PIN_FIELD(csprof_options, debug_binary, 24);
PIN_FIELD(csprof_options, stats_path, 32);
PIN_FIELD(csprof_options, threads, 40);
PIN_FIELD(csprof_options, flags, 44);
PIN_FIELD(csprof_options, format, 48);
PIN_FIELD(csprof_options, gcov_version, 52);
PIN_FIELD(csprof_location, discriminator, 4);
PIN_FIELD(csprof_call, count, 8);
PIN_FIELD(csprof_count, count, 8);
PIN_FIELD(csprof_count, calls, 16);
PIN_FIELD(csprof_count, call_count, 24);
PIN_FIELD(csprof_context, depth, 8);
PIN_FIELD(csprof_context, call_site, 16);
PIN_FIELD(csprof_context, total, 24);
PIN_FIELD(csprof_context, head, 32);
PIN_FIELD(csprof_context, checksum, 40);
PIN_FIELD(csprof_context, counts, 48);
PIN_FIELD(csprof_context, count_count, 56);
PIN_VALUE(sizeof(struct csprof_call), 16);
PIN_VALUE(sizeof(struct csprof_count), 32);

enum { MAX_PROFILES = 8, THREADS = 4 };

struct machine {
    struct csprof_options options;
    uint64_t later_field; // As a later version's options would have.
    struct csprof_profile *profiles[MAX_PROFILES];
    uint64_t weights[MAX_PROFILES];
    size_t count, borrowed;
    bool weighted;
    char **words;
    size_t thread;
    pthread_t handle;
    int status;
};

static void print_warning(const char *message, void *stream)
{
    fprintf(stream, "warning: %s\n", message);
}

// `data` is the step to take after each node.
static enum csprof_step print_context(const struct csprof_context *context, void *data)
{
    printf("%zu %u.%u %s %" PRIu64 " %" PRIu64 " %" PRIu64, context->depth,
           context->call_site.offset, context->call_site.discriminator, context->function,
           context->total, context->head, context->checksum);
    for (size_t i = 0; i < context->count_count; i++) {
        const struct csprof_count *count = &context->counts[i];
        printf(" %u.%u=%" PRIu64, count->location.offset, count->location.discriminator,
               count->count);
        for (size_t j = 0; j < count->call_count; j++)
            printf(",%s:%" PRIu64, count->calls[j].callee, count->calls[j].count);
    }
    putchar('\n');
    return *(enum csprof_step *)data;
}

static uint64_t number(struct machine *m)
{
    return strtoull(*m->words++, NULL, 0);
}

static void set_option(struct machine *m, const char *name)
{
    if (!strcmp(name, "size"))
        m->options.size = number(m);
    else if (!strcmp(name, "later"))
        m->later_field = number(m);
    else if (!strcmp(name, "workers"))
        m->options.threads = (uint32_t)number(m);
    else if (!strcmp(name, "flags"))
        m->options.flags = (uint32_t)number(m);
    else if (!strcmp(name, "format"))
        m->options.format = (uint32_t)number(m);
    else if (!strcmp(name, "gcov"))
        m->options.gcov_version = (uint32_t)number(m);
    else if (!strcmp(name, "debug"))
        m->options.debug_binary = *m->words++;
    else if (!strcmp(name, "stats"))
        m->options.stats_path = *m->words++;
    else if (!strcmp(name, "weight"))
        m->weights[m->count - 1] = number(m), m->weighted = true;
    else
        abort();
}

static struct csprof_error *take_step(struct machine *m, const char *step)
{
    const struct csprof_profile *top = m->count ? m->profiles[m->count - 1] : NULL;
    struct csprof_profile **next = &m->profiles[m->count];
    if (!strcmp(step, "read"))
        return csprof_read(*m->words++, &m->options, next);
    if (!strcmp(step, "generate")) {
        const char *binary = *m->words++;
        size_t count = number(m);
        m->words += count;
        return csprof_generate(binary, (const char **)m->words - count, count, &m->options, next);
    }
    if (!strcmp(step, "merge"))
        return csprof_merge((const struct csprof_profile **)m->profiles,
                            m->weighted ? m->weights : NULL, m->count, &m->options, next);
    if (!strcmp(step, "convert"))
        return csprof_convert(top, (enum csprof_layout)number(m), &m->options, next);
    if (!strcmp(step, "walk"))
        return csprof_walk(top, print_context, &(enum csprof_step){(enum csprof_step)number(m)});
    if (!strcmp(step, "write")) {
        char path[256];
        snprintf(path, sizeof path, m->thread ? "%s.%zu" : "%s", *m->words++, m->thread);
        return csprof_write(top, path, &m->options);
    }
    if (!strcmp(step, "traits"))
        printf("%u\n", csprof_profile_get_traits(top));
    else
        set_option(m, step);
    return NULL;
}

// Takes steps until the word "threads" or the end.
static void *take_steps(void *machine)
{
    struct machine *m = machine;
    while (!m->status && *m->words && strcmp(*m->words, "threads") != 0) {
        struct csprof_error *error = take_step(m, *m->words++);
        m->count += m->profiles[m->count] != NULL;
        if (error) {
            m->status = 10 + (int)csprof_error_get_kind(error);
            fprintf(stderr, "error: %s\n", csprof_error_get_message(error));
        }
        csprof_error_destroy(error);
    }
    return NULL;
}

static void release(struct machine *m)
{
    for (size_t i = m->borrowed; i < m->count; i++)
        csprof_profile_destroy(m->profiles[i]);
}

// Several threads each take the steps that remain, starting from the same profiles.
static void take_steps_in_threads(struct machine *m)
{
    struct machine copies[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        copies[i] = *m;
        copies[i].words++;
        copies[i].borrowed = m->count;
        copies[i].thread = i + 1;
        if (pthread_create(&copies[i].handle, NULL, take_steps, &copies[i]))
            abort();
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(copies[i].handle, NULL);
        m->status |= copies[i].status;
        release(&copies[i]);
    }
}

int main(int argc, char **argv)
{
    struct machine m = {
        .options = {.size = sizeof m.options, .warn = print_warning, .warn_data = stderr},
        .words = argv + (argc > 0)};
    take_steps(&m);
    if (!m.status && *m.words)
        take_steps_in_threads(&m);
    release(&m);
    return m.status;
}
