#include "generate/call_path.h"

struct error *call_path_push(struct call_path *path, struct frame frame)
{
    uint32_t bucket = hash_mix((uintptr_t)frame.function << 16, frame.address) % FRAME_BUCKETS;
    TRY_ALLOC(VEC_PUSH(&path->frames, (struct path_frame){frame, NULL, bucket}));
    path->frames_in_bucket[bucket]++;
    return NULL;
}

void call_path_keep(struct call_path *path, size_t count)
{
    while (path->frames.count > count)
        path->frames_in_bucket[path->frames.items[--path->frames.count].bucket]--;
}

// A limit on the callers cuts from below, so that no node stays the same.
static bool is_barrier(const struct call_path *path, const struct generator *generator,
                       size_t index)
{
    struct context_limits limits = generator->options->limits;
    return limits.callers < 0 && (path->frames_in_bucket[path->frames.items[index].bucket] == 1 ||
                                  !limits.longest_repeat);
}

// Goes through the frames since the last barrier, and then into `function`.
static struct error *descend(struct call_path *path, struct generator *generator,
                             struct calling_place call, const struct name *function,
                             struct context **out)
{
    if (path->run.count)
        frames_shorten(&path->run, generator->options->limits);
    for (size_t i = 0; i < path->run.count; i++) {
        TRY(generator_child(generator, call, path->run.items[i].function, &call.caller));
        call.site = path->run.items[i].at;
    }
    path->run.count = 0;
    return generator_child(generator, call, function, out);
}

struct error *call_path_node(struct call_path *path, struct generator *generator,
                             const struct name *function, struct context **out)
{
    struct path_frame *frames = path->frames.items;
    size_t next = path->frames.count;
    while (next > path->first && !(frames[next - 1].node && is_barrier(path, generator, next - 1)))
        next--;
    struct calling_place call = {.caller = &generator->profile->root};
    if (next > path->first)
        call = (struct calling_place){frames[next - 1].node, frames[next - 1].frame.at};
    for (; next < path->frames.count; next++) {
        struct path_frame *frame = &frames[next];
        if (is_barrier(path, generator, next)) {
            TRY(descend(path, generator, call, frame->frame.function, &frame->node));
            call = (struct calling_place){frame->node, frame->frame.at};
        } else {
            TRY_ALLOC(VEC_PUSH(&path->run, frame->frame));
        }
    }
    TRY(descend(path, generator, call, function, out));
    (*out)->has_samples = true;
    return NULL;
}

void call_path_deinit(struct call_path *path)
{
    VEC_FREE(&path->frames);
    VEC_FREE(&path->run);
}
