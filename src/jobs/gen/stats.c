// The account of the samples as JSON. docs/generating.md lists the keys, which never change.
#include "base/json.h"
#include "base/output.h"
#include "jobs/gen/outcome.h"

static void write_reasons(struct json *json, const char *key, const struct account_page *page)
{
    json_open(json, key, '{');
    for (size_t i = 0; i < page->reason_count; i++)
        json_number(json, page->reasons[i].key, page->reasons[i].count);
    json_close(json, '}');
}

static void write_outcome(struct json *json, const struct binary_outcome *binary)
{
    json_open(json, NULL, '{');
    json_string(json, "binary", binary->path);
    if (binary->output)
        json_string(json, "output", binary->output);
    for (enum account_group group = 0; group < GROUP_DOUBTS; group++) {
        struct account_page page = account_page(&binary->account, group);
        json_open(json, page.key, '{');
        json_number(json, "total", page.total);
        json_number(json, "used", page.used);
        write_reasons(json, "dropped", &page);
        json_close(json, '}');
    }
    struct account_page doubts = account_page(&binary->account, GROUP_DOUBTS);
    write_reasons(json, doubts.key, &doubts);
    json_close(json, '}');
}

struct error *gen_outcome_write_stats(const struct gen_outcome *outcome, const char *path)
{
    struct output out;
    TRY(output_open(&out, path));
    struct json json = {.out = &out.buffer};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_open(&json, "binaries", '[');
    for (size_t i = 0; i < outcome->binaries.count; i++)
        write_outcome(&json, &outcome->binaries.items[i]);
    json_close(&json, ']');
    json_close(&json, '}');
    return output_close(&out, NULL);
}
