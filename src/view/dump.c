// The indented dump, worded as llvm-profdata's is:
//
//     Function: main: 1000, 3, 1 sampled lines
//     Samples collected in the function's body {
//       2.1: 20, calls: bar:13 foo:7
//     }
//     Samples collected in inlined callsites {
//       3: inlined callee: helper: 100, 0, 0 sampled lines
//         No samples collected in the function's body
//         No inlined callsites in this function
//     }
#include "view/view.h"

enum { STEP = 2, LEVEL = 2 * STEP };

static void put_line(struct buffer *out, size_t indent, const char *text)
{
    buffer_indent(out, indent);
    buffer_text(out, text);
}

static void start_site(struct buffer *out, size_t indent, struct location at)
{
    buffer_indent(out, indent + STEP);
    buffer_location(out, at);
    buffer_text(out, ": ");
}

static void put_sorted_pairs(struct view *view)
{
    for (size_t i = 0; i < view->sorted.count; i++) {
        buffer_char(view->out, ' ');
        buffer_name(view->out, view_spelling(view, view->sorted.items[i].callee));
        buffer_char(view->out, ':');
        buffer_decimal(view->out, view->sorted.items[i].count);
    }
}

static void put_vtables(struct view *view, const struct context *context, size_t indent,
                        struct location at)
{
    view->out->failed |= !sort_vtables_at(context, at, &view->sorted);
    if (!view->sorted.count)
        return;
    start_site(view->out, indent, at);
    buffer_text(view->out, "vtables:");
    put_sorted_pairs(view);
    buffer_text(view->out, " \n");
}

static void put_body(struct view *view, const struct context *context, size_t indent)
{
    struct buffer *out = view->out;
    if (!context->body.count) {
        put_line(out, indent, "No samples collected in the function's body\n");
        return;
    }
    put_line(out, indent, "Samples collected in the function's body {\n");
    for (uint32_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        start_site(out, indent, entry->at);
        buffer_decimal(out, entry->count);
        out->failed |= !sort_targets_at(context, entry->at, &view->sorted);
        if (view->sorted.count)
            buffer_text(out, ", calls:");
        put_sorted_pairs(view);
        buffer_char(out, '\n');
        put_vtables(view, context, indent, entry->at);
    }
    put_line(out, indent, "}\n");
}

// From just after the name up to the inlinees.
static void open_profile(struct view *view, const struct context *context, size_t indent)
{
    struct buffer *out = view->out;
    buffer_text(out, ": ");
    if (context->checksum) {
        buffer_text(out, "CFG checksum ");
        buffer_decimal(out, context->checksum);
        buffer_char(out, '\n');
    }
    buffer_decimal(out, context->total);
    buffer_text(out, ", ");
    buffer_decimal(out, context->head);
    buffer_text(out, ", ");
    buffer_decimal(out, context->body.count);
    buffer_text(out, " sampled lines\n");
    put_body(view, context, indent);
    put_line(out, indent,
             inlinee_count(view->profile, context) ? "Samples collected in inlined callsites {\n"
                                                   : "No inlined callsites in this function\n");
}

struct error *view_dump(struct view *view, struct context *record)
{
    struct buffer *out = view->out;
    buffer_text(out, "Function: ");
    if (!record) {
        open_profile(view, &(struct context){0}, 0);
        return NULL;
    }
    view_record_name(view, record);
    for (walk_start(&view->walk, record); view_next_inlinee(view);) {
        const struct context *context = view->walk.context;
        size_t indent = view->walk.depth * LEVEL;
        if (view->walk.leaving) {
            if (inlinee_count(view->profile, context))
                put_line(out, indent, "}\n");
            if (indent && ends_vtable_site(context))
                put_vtables(view, context->parent, indent - LEVEL, context->call_site);
        } else {
            if (indent) {
                start_site(out, indent - LEVEL, context->call_site);
                buffer_text(out, "inlined callee: ");
                buffer_name(out, view_spelling(view, context->function));
            }
            open_profile(view, context, indent);
        }
        TRY(output_drain(view->output));
    }
    return NULL;
}
