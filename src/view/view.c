#include "view/view.h"

struct error *view_init(struct view *view, const struct profile *profile, struct output *output,
                        bool demangle)
{
    *view = (struct view){profile, output, &output->buffer, .walk.order = WALK_BY_NAME};
    TRY(spellings_init(&view->spellings, &profile->names, demangle));
    TRY(profile_list_records(profile, &view->records));
    records_sort_for_output(&view->records);
    return NULL;
}

struct error *view_finish(struct view *view, struct error *outcome)
{
    spellings_deinit(&view->spellings);
    VEC_FREE(&view->records);
    VEC_FREE(&view->frames);
    VEC_FREE(&view->sorted);
    return first_error(outcome, walk_finish(&view->walk));
}

void view_record_name(struct view *view, struct context *record)
{
    view->out->failed |= !frames_of(record, &view->frames);
    buffer_frames(view->out, &view->frames, view->spellings.by_id);
}

bool view_next_inlinee(struct view *view)
{
    if (view->profile->flat_contexts)
        walk_skip_children(&view->walk);
    return walk_next(&view->walk);
}
