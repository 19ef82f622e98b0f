// The JSON form, with llvm-profdata's keys. Empty lists are left out.
//
//     [{"name": "main", "total": 1000, "head": 3,
//       "body": [{"line": 2, "discriminator": 1, "samples": 20,
//                 "calls": [{"function": "bar", "samples": 13}]}],
//       "callsites": [{"line": 3, "samples": [{"name": "helper", "total": 100}]}]}]
#include "base/json.h"
#include "view/view.h"

static void open_site(struct json *json, struct location at)
{
    json_open(json, NULL, '{');
    json_number(json, "line", at.offset);
    if (at.discriminator)
        json_number(json, "discriminator", at.discriminator);
}

static void put_calls(struct view *view, struct json *json)
{
    json_open(json, "calls", '[');
    for (size_t i = 0; i < view->sorted.count; i++) {
        json_open(json, NULL, '{');
        json_string(json, "function", view_spelling(view, view->sorted.items[i].callee)->text);
        json_number(json, "samples", view->sorted.items[i].count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_body(struct view *view, struct json *json, const struct context *context)
{
    json_open(json, "body", '[');
    for (uint32_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        open_site(json, entry->at);
        json_number(json, "samples", entry->count);
        view->out->failed |= !sort_targets_at(context, entry->at, &view->sorted);
        if (view->sorted.count)
            put_calls(view, json);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void open_profile(struct view *view, struct json *json, const struct context *context,
                         bool inlined)
{
    if (inlined) {
        open_site(json, context->call_site);
        json_open(json, "samples", '[');
    }
    json_open(json, NULL, '{');
    json_string(json, "name", view_spelling(view, context->function)->text);
    json_number(json, "total", context->total);
    if (!inlined)
        json_number(json, "head", context->head);
    if (context->body.count)
        put_body(view, json, context);
    if (inlinee_count(view->profile, context))
        json_open(json, "callsites", '[');
}

static void close_profile(const struct view *view, struct json *json, const struct context *context,
                          bool inlined)
{
    if (inlinee_count(view->profile, context))
        json_close(json, ']');
    json_close(json, '}');
    if (inlined) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

struct error *view_json(struct view *view)
{
    struct json json = {.out = view->out};
    struct walk *walk = &view->walk;
    json_open(&json, NULL, '[');
    for (size_t i = 0; i < view->records.count; i++) {
        for (walk_start(walk, view->records.items[i].context); view_next_inlinee(view);) {
            if (walk->leaving)
                close_profile(view, &json, walk->context, walk->depth);
            else
                open_profile(view, &json, walk->context, walk->depth);
            TRY(output_drain(view->output));
        }
    }
    json_close(&json, ']');
    return NULL;
}
