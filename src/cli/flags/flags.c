// One dash or two mean the same, and a name is never abbreviated:
//
//     -use-md5  --use-md5=false  --output=FILE  -o FILE  @more-flags.txt  --  -an-argument
#include "cli/flags/flags.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "cli/flags/suggest.h"
#include "cli/flags/words.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// Every LLVM tool takes these.
static const struct flag llvm_wide_flags[] = {
    UNUSED_SWITCH("color"),
    UNUSED_SWITCH("print-options"),
    UNUSED_SWITCH("print-all-options"),
    {0},
};

static const char *without_dashes(const char *word)
{
    return word + (word[1] == '-' ? 2 : 1);
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

enum request request_of(const char *word)
{
    static const struct choice requests[] = {
        {"h", .value = REQUEST_HELP},
        {"help", .value = REQUEST_HELP},
        {"help-list", .value = REQUEST_HELP},
        {"help-all", .value = REQUEST_HELP_ALL},
        {"help-hidden", .value = REQUEST_HELP_ALL},
        {"help-list-hidden", .value = REQUEST_HELP_ALL},
        {"version", .value = REQUEST_VERSION},
    };
    for (size_t i = 0; is_flag(word) && i < COUNT_OF(requests); i++) {
        if (!strcmp(without_dashes(word), requests[i].name))
            return (enum request)requests[i].value;
    }
    return REQUEST_RUN;
}

bool flag_takes_value(const struct flag *flag)
{
    return flag->kind != FLAG_BOOL && flag->kind != FLAG_CONSTANT;
}

static struct error *bad_value(const struct flag *flag, const char *value, const char *wanted)
{
    return error_new(ERROR_USAGE, "--%s cannot be '%s'; give %s", flag->name, value, wanted);
}

static struct error *store_bool(const struct flag *flag, const char *value, void *destination)
{
    bool on = !value || !*value || !strcmp(value, "1") || !strcasecmp(value, "true");
    if (!on && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0)
        return bad_value(flag, value, "true, false, 1 or 0");
    *(bool *)destination = on;
    return NULL;
}

static bool parse_magnitude(const char *text, uint64_t *magnitude)
{
    int base = 0;
    if (text[0] == '0' && (text[1] == 'b' || text[1] == 'B' || text[1] == 'o')) {
        base = text[1] == 'o' ? 8 : 2;
        text += 2;
    }
    char *end;
    errno = 0;
    *magnitude = strtoull(text, &end, base);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

// The destination is `size` bytes wide, and takes numbers from `least` to `most`.
static struct error *store_integer(const struct flag *flag, const char *value, void *destination,
                                   size_t size, int64_t least, uint64_t most)
{
    bool negative = *value == '-';
    uint64_t magnitude;
    if (!parse_magnitude(value + negative, &magnitude) ||
        magnitude > (negative ? -(uint64_t)least : most))
        return error_new(ERROR_USAGE,
                         "--%s cannot be '%s'; give a whole number from %" PRId64 " to %" PRIu64,
                         flag->name, value, least, most);
    uint64_t bits = negative ? -magnitude : magnitude;
    memcpy(destination, &bits, size);
    return NULL;
}

static struct error *store_double(const struct flag *flag, const char *value, void *destination)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || isnan(number))
        return bad_value(flag, value, "a number");
    *(double *)destination = number;
    return NULL;
}

static struct error *store_list(const struct flag *flag, const char *value,
                                struct string_list *list, struct arena *arena)
{
    for (const char *comma; flag->comma_separated && (comma = strchr(value, ','));) {
        const char *item = arena_string(arena, value, (size_t)(comma - value));
        TRY_ALLOC(item && VEC_PUSH(list, item));
        value = comma + 1;
    }
    TRY_ALLOC(VEC_PUSH(list, value));
    return NULL;
}

static struct error *store_choice(const struct flag *flag, const char *value, void *destination)
{
    for (const struct choice *choice = flag->choices; choice->name; choice++) {
        if (!strcasecmp(choice->name, value)) {
            *(int *)destination = choice->value;
            return NULL;
        }
    }
    struct buffer wanted = {0};
    for (const struct choice *choice = flag->choices; choice->name; choice++) {
        if (choice->help)
            buffer_printf(&wanted, "%s%s", wanted.count ? ", " : "one of ", choice->name);
    }
    struct error *error = bad_value(flag, value, buffer_string(&wanted));
    buffer_deinit(&wanted);
    return error;
}

// `value` is NULL only for a flag that takes none.
static struct error *store(const struct flag *flag, const char *value, char *settings,
                           struct arena *arena)
{
    union {
        uint64_t integer;
        double real;
        const char *string;
        struct string_list list;
    } discarded = {.list = {0}};
    void *destination = flag->ignored ? (void *)&discarded : settings + flag->offset;
    if (flag->notes_use)
        *(bool *)(settings + flag->given_offset) = true;
    switch (flag->kind) {
    case FLAG_BOOL:
        return store_bool(flag, value, destination);
    case FLAG_INT32:
        return store_integer(flag, value, destination, sizeof(int32_t), INT32_MIN, INT32_MAX);
    case FLAG_UINT32:
    case FLAG_THREADS:
        return store_integer(flag, value, destination, sizeof(uint32_t), 0, UINT32_MAX);
    case FLAG_UINT64:
        return store_integer(flag, value, destination, sizeof(uint64_t), 0, UINT64_MAX);
    case FLAG_DOUBLE:
        return store_double(flag, value, destination);
    case FLAG_STRING:
        *(const char **)destination = value;
        return NULL;
    case FLAG_LIST:
        return store_list(flag, value, destination, arena);
    case FLAG_CHOICE:
        return store_choice(flag, value, destination);
    case FLAG_CONSTANT:
        *(int *)destination = flag->constant;
        return value ? bad_value(flag, value, "it no value") : NULL;
    }
    return NULL;
}

static bool is_spelled(const char *name, const char *text, size_t length)
{
    return name && strlen(name) == length && !memcmp(name, text, length);
}

static const struct flag *find_flag(const struct flag *flag, const char *name, size_t length)
{
    for (; flag->name; flag++) {
        if (is_spelled(flag->name, name, length) || is_spelled(flag->alias, name, length))
            return flag;
    }
    return NULL;
}

static struct error *unknown_flag(const struct command *command, const char *name, size_t length)
{
    struct suggestion suggestion = suggestion_for(name, length);
    suggestion_offer(&suggestion, "help");
    for (const struct flag *flag = command->flags; flag->name; flag++)
        suggestion_offer(&suggestion, flag->name);
    const char *dashes = length == 1 ? "-" : "--";
    if (suggestion.best)
        return error_new(ERROR_USAGE, "unknown flag %s%.*s; did you mean --%s?", dashes,
                         (int)length, name, suggestion.best);
    return error_new(ERROR_USAGE, "unknown flag %s%.*s; '%s%s --help-all' lists the flags", dashes,
                     (int)length, name, command_prefix(command), command->name);
}

static struct error *parse_flag(const struct command *command, const char *word, struct words *rest,
                                void *settings)
{
    const char *name = without_dashes(word);
    size_t length = strcspn(name, "=");
    const char *value = name[length] ? name + length + 1 : NULL;
    if (name[0] == 'j' && isdigit((unsigned char)name[1])) { // As in make -j8.
        length = 1;
        value = name + 1;
    }
    const struct flag *flag = find_flag(command->flags, name, length);
    if (!flag)
        flag = find_flag(llvm_wide_flags, name, length);
    if (!flag)
        return unknown_flag(command, name, length);
    if (!value && flag_takes_value(flag)) {
        TRY(words_next(rest, &value));
        if (!value)
            return error_new(ERROR_USAGE, "%s needs a value after it", word);
    }
    return store(flag, value, settings, rest->arena);
}

static struct error *parse_words(const struct command *command, struct words *words,
                                 struct invocation *invocation, enum request *request)
{
    bool flags_ended = false;
    for (;;) {
        const char *word;
        words->literal = flags_ended && command->runs_program;
        TRY(words_next(words, &word));
        if (!word)
            return NULL;
        if (flags_ended || !is_flag(word)) {
            TRY_ALLOC(VEC_PUSH(&invocation->arguments, word));
            flags_ended |= command->runs_program;
        } else if (!strcmp(word, "--")) {
            flags_ended = true;
        } else if (request_of(word) != REQUEST_RUN) {
            *request = request_of(word);
            return NULL;
        } else {
            TRY(parse_flag(command, word, words, invocation->settings));
        }
    }
}

static void settle_threads(const struct command *command, char *settings)
{
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (flag->kind != FLAG_THREADS)
            continue;
        unsigned *threads = (void *)(settings + flag->offset);
        *threads = *threads ? MIN(*threads, MAX_THREADS) : usable_cpus();
    }
}

struct error *flags_parse(const struct command *command, char **words, struct arena *arena,
                          struct invocation *invocation, enum request *request)
{
    *request = REQUEST_RUN;
    TRY_ALLOC(invocation->settings = malloc(command->settings_size));
    memcpy(invocation->settings, command->defaults, command->settings_size);
    struct words source = {.rest = words, .arena = arena};
    struct error *error = parse_words(command, &source, invocation, request);
    words_deinit(&source);
    TRY(error);
    settle_threads(command, invocation->settings);
    TRY_ALLOC(VEC_PUSH(&invocation->arguments, NULL));
    invocation->arguments.count--;
    return NULL;
}

void flags_release(const struct command *command, struct invocation *invocation)
{
    char *settings = invocation->settings;
    for (const struct flag *flag = command->flags; settings && flag->name; flag++) {
        if (flag->kind == FLAG_LIST)
            VEC_FREE((struct string_list *)(settings + flag->offset));
    }
    free(settings);
    VEC_FREE(&invocation->arguments);
}
