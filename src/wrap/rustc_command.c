// The command lines of rustc.
#include "wrap/compiler_command.h"

#include "base/span.h"

struct rustc_parser {
    struct compiler_command *command;
    const char *folder, *suffix;
    bool has_type, is_executable, is_shared;
    bool makes_no_code, runs_in_compiler;
};

// The value of the option at `*words`, which may be the next word. NULL if it is another option.
static const char *take_value(char ***words, const char *name)
{
    struct bytes word = span_of(**words);
    if (!span_take(&word, name))
        return NULL;
    if (!word.size)
        return (*words)[1] ? *++*words : NULL;
    return name[1] != '-' || span_take(&word, "=") ? (const char *)word.data : NULL;
}

// "" for an option without a value, and NULL for another option.
static const char *setting(const char *option, const char *name)
{
    struct bytes text = span_of(option);
    return span_take(&text, name) && (!text.size || span_take(&text, "=")) ? (const char *)text.data
                                                                           : NULL;
}

static void note_setting(struct rustc_parser *parser, const char *option)
{
    struct compiler_command *command = parser->command;
    const char *value;
    if ((value = setting(option, "opt-level")))
        command->level = value;
    else if ((value = setting(option, "extra-filename")))
        parser->suffix = value;
    else if ((value = setting(option, "debuginfo")))
        command->has_debug_info = is_among(value, " 1 2 limited full ");
    else if ((value = setting(option, "strip")))
        command->stripping = !strcmp(value, "symbols")     ? STRIP_ALL
                             : !strcmp(value, "debuginfo") ? STRIP_DEBUG
                                                           : STRIP_NOTHING;
    command->has_lto |= setting(option, "lto") || setting(option, "linker-plugin-lto");
    command->has_profile |= setting(option, "profile-use") || setting(option, "profile-generate") ||
                            setting(option, "profile-sample-use");
}

static void note_type(struct rustc_parser *parser, const char *type)
{
    parser->has_type = true;
    parser->is_executable |= !strcmp(type, "bin");
    parser->is_shared |= strstr(type, "dylib") != NULL;
    parser->runs_in_compiler |= !strcmp(type, "proc-macro");
}

static struct error *note_argument(struct rustc_parser *parser, char ***words)
{
    struct compiler_command *command = parser->command;
    const char *word = **words, *value;
    if ((value = take_value(words, "-C")) || (value = take_value(words, "-Z")) ||
        (value = take_value(words, "--codegen")))
        note_setting(parser, value);
    else if ((value = take_value(words, "--crate-type")))
        note_type(parser, value);
    else if ((value = take_value(words, "--crate-name")))
        command->crate = value;
    else if ((value = take_value(words, "--out-dir")))
        parser->folder = value;
    else if ((value = take_value(words, "-o")))
        command->output = value;
    else if ((value = take_value(words, "--emit")))
        parser->makes_no_code |= !strstr(value, "link") && !strstr(value, "obj");
    else if ((value = take_value(words, "--extern")))
        TRY_ALLOC(!strchr(value, '=') || VEC_PUSH(&command->objects, strchr(value, '=') + 1));
    else if (word[0] != '-' && strrchr(word, '.') && !strcmp(strrchr(word, '.'), ".rs"))
        TRY_ALLOC(VEC_PUSH(&command->sources, word));
    command->level = strcmp(word, "-O") ? command->level : "3";
    command->has_debug_info |= !strcmp(word, "-g");
    command->is_foreign |= span_starts_with(span_of(word), "--cap-lints");
    parser->is_executable |= !strcmp(word, "--test");
    parser->makes_no_code |= span_starts_with(span_of(word), "--print");
    return NULL;
}

static struct error *name_products(const struct rustc_parser *parser, struct arena *arena)
{
    struct compiler_command *command = parser->command;
    const char *file = basename(command->sources.items[0]);
    if (!command->crate)
        TRY_ALLOC(command->crate = arena_string(arena, file, strlen(file) - strlen(".rs")));
    bool is_executable = parser->is_executable || !parser->has_type;
    if (!is_executable && !parser->is_shared)
        return NULL;
    command->program = command->output
                           ? command->output
                           : arena_printf(arena, is_executable ? "%s/%s%s" : "%s/lib%s%s.so",
                                          parser->folder, command->crate, parser->suffix);
    TRY_ALLOC(command->program);
    return NULL;
}

struct error *parse_rustc_command(char **arguments, struct arena *arena,
                                  struct compiler_command *out)
{
    struct rustc_parser parser = {.command = out, .folder = ".", .suffix = ""};
    for (char **word = arguments; *word; word++) {
        if (!out->metadata && !strcmp(*word, "-C") && word[1] && setting(word[1], "metadata"))
            out->metadata = setting(*++word, "metadata");
        else
            TRY_ALLOC(VEC_PUSH(&out->words, *word));
    }
    out->end_of_flags = out->words.count;
    for (char **word = arguments; *word; word++)
        TRY(note_argument(&parser, &word));
    parser.runs_in_compiler |= out->crate && span_starts_with(span_of(out->crate), "build_script_");
    if (parser.makes_no_code || parser.runs_in_compiler)
        out->sources.count = 0;
    return out->sources.count ? name_products(&parser, arena) : NULL;
}
