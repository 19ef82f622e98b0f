// The command lines of GCC and Clang.
#include "wrap/compiler_command.h"

#include "base/input.h"
#include "base/numbers.h"
#include "base/text_lines.h"

enum { DEEPEST_RESPONSE_FILE = 8 };

struct cc_parser {
    struct compiler_command *command;
    struct arena *arena;
    const char *option;   // Whose value is the next word, or NULL.
    const char *language; // By -x, or NULL.
    bool has_input, makes_no_code, stops_before_link, is_partial_link, writes_assembly, wraps;
};

bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *found = list; length && (found = strstr(found + 1, word));)
        if (found[-1] == ' ' && found[length] == ' ')
            return !strchr(word, ' ');
    return false;
}

static bool starts(const char *word, const char *start)
{
    return span_starts_with(span_of(word), start);
}

static bool takes_value(const char *word)
{
    return is_among(word, " -o -x -I -D -U -L -l -B -T -u -z -e -A -include -imacros -isystem "
                          "-iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore "
                          "-include-pch -MF -MT -MQ -MJ -Xlinker -Xclang -Xassembler "
                          "-Xpreprocessor -mllvm --param -target --sysroot -specs -dumpbase "
                          "-dumpdir -aux-info --serialize-diagnostics ");
}

// Returns whether it is a flag that strips.
static bool note_stripping(struct compiler_command *command, const char *linker_flag)
{
    bool all = is_among(linker_flag, " -s --strip-all -strip-all ");
    bool debug = is_among(linker_flag, " -S --strip-debug -strip-debug ");
    if (all || (debug && !command->stripping))
        command->stripping = all ? STRIP_ALL : STRIP_DEBUG;
    return all || debug;
}

static struct error *note_input(struct cc_parser *parser, const char *word)
{
    struct compiler_command *command = parser->command;
    const char *extension = strrchr(word, '.') ? strrchr(word, '.') : "";
    const char *language = parser->language;
    bool is_header = language ? is_among(language, " c-header c++-header ")
                              : is_among(extension, " .h .hh .hpp .hxx .H ");
    bool is_source = language ? is_among(language, " c c++ cpp-output c++-cpp-output c++-module ")
                              : is_among(extension, " .c .cc .cpp .cxx .c++ .C .CPP .cp .i .ii "
                                                    ".cppm .ixx ");
    parser->has_input = true;
    command->precompiles_header |= is_header;
    if (is_header || is_source)
        TRY_ALLOC(VEC_PUSH(&command->sources, word));
    else if (is_among(extension, " .o .a .so .lo .obj ") || strstr(basename(word), ".so."))
        TRY_ALLOC(VEC_PUSH(&command->objects, word));
    return NULL;
}

static struct error *note_flag(struct cc_parser *parser, const char *word)
{
    struct compiler_command *command = parser->command;
    if (starts(word, "-o"))
        command->output = word + 2;
    else if (starts(word, "-x"))
        parser->language = strcmp(word + 2, "none") ? word + 2 : NULL;
    else if (starts(word, "-O"))
        command->level = word + 2;
    else if (!strcmp(word, "-flto") || starts(word, "-flto=") || !strcmp(word, "-fno-lto"))
        command->declines_lto = !(command->has_lto = word[2] == 'l');
    else if (starts(word, "-l") || starts(word, "-L"))
        TRY_ALLOC(
            VEC_PUSH(word[1] == 'l' ? &command->libraries : &command->library_folders, word + 2));
    // With LTO, and with lld, other calls are wrapped than before.
    parser->wraps |= starts(word, "-Wl,") && (strstr(word, ",--wrap") || strstr(word, ",-wrap"));
    command->declines_profile |= is_among(word, " -fno-profile-sample-use -fno-auto-profile ");
    parser->makes_no_code |= is_among(word, " -E -M -MM -fsyntax-only -### --version -cc1 -cc1as "
                                            "--analyze --precompile -emit-llvm ") ||
                             starts(word, "-print-") || starts(word, "--print-");
    parser->stops_before_link |= is_among(word, " -c -S ");
    parser->writes_assembly |= !strcmp(word, "-S");
    parser->is_partial_link |= is_among(word, " -r -Wl,-r -Wl,--relocatable ");
    command->has_debug_info |= is_among(word, " -g -g2 -g3 -ggdb -ggdb3 ");
    command->chooses_linker |= starts(word, "-fuse-ld=") || starts(word, "--ld-path=");
    command->maps_paths |=
        starts(word, "-fmacro-prefix-map=") || starts(word, "-ffile-prefix-map=");
    command->has_profile |= starts(word, "-fprofile-use") || starts(word, "-fprofile-generate") ||
                            starts(word, "-fprofile-instr-") || starts(word, "-fauto-profile") ||
                            starts(word, "-fprofile-sample-use");
    return NULL;
}

// Takes the flags that strip out of "-Wl,a,b". `*word` becomes NULL if no others are left.
static struct error *drop_stripping(struct cc_parser *parser, const char **word)
{
    char *flags = arena_printf(parser->arena, "%s", *word + strlen("-Wl,"));
    char *kept = arena_printf(parser->arena, "%s", *word);
    TRY_ALLOC(flags && kept);
    char *end = kept + strlen("-Wl");
    for (const char *flag; (flag = strsep(&flags, ","));) {
        if (!note_stripping(parser->command, flag))
            end = stpcpy(stpcpy(end, ","), flag);
    }
    *word = end > kept + strlen("-Wl") ? kept : NULL;
    return NULL;
}

static struct error *note_value(struct cc_parser *parser, const char *option, const char *value)
{
    parser->wraps |=
        !strcmp(option, "-Xlinker") && (starts(value, "--wrap") || starts(value, "-wrap"));
    if (!is_among(option, " -o -x -l -L "))
        return NULL;
    const char *joined = arena_printf(parser->arena, "%s%s", option, value);
    TRY_ALLOC(joined);
    return note_flag(parser, joined);
}

// The next word of a response file, without its quotes. It is written over the text.
static char *take_response_word(char **text)
{
    char *word = *text + strspn(*text, " \t\r\n"), *from = word, *to = word, quote = 0;
    if (!*word)
        return NULL;
    for (; *from && (quote || !is_blank((uint8_t)*from)); from++) {
        if (*from == '\\' && from[1])
            *to++ = *++from;
        else if (quote ? *from == quote : *from == '"' || *from == '\'')
            quote = quote ? 0 : *from;
        else
            *to++ = *from;
    }
    *text = from + (*from != 0);
    *to = 0;
    return word;
}

static struct error *note_word(struct cc_parser *parser, const char *word, int depth);

// One that cannot be read is left for the compiler to complain of.
static struct error *note_response_file(struct cc_parser *parser, const char *path, int depth)
{
    struct input file;
    error_free(input_open(&file, path));
    char *text = arena_string(parser->arena, (const char *)file.bytes.data, file.bytes.size);
    input_close(&file);
    TRY_ALLOC(text);
    for (const char *word; (word = take_response_word(&text));)
        TRY(note_word(parser, word, depth + 1));
    return NULL;
}

static struct error *note_word(struct cc_parser *parser, const char *word, int depth)
{
    const char *option = parser->option;
    parser->option = !option && takes_value(word) ? word : NULL;
    if (option)
        return note_value(parser, option, word);
    if (word[0] == '@')
        return depth < DEEPEST_RESPONSE_FILE ? note_response_file(parser, word + 1, depth) : NULL;
    if (word[0] != '-' || !word[1])
        return note_input(parser, word);
    return parser->option ? NULL : note_flag(parser, word);
}

static struct error *take_arguments(struct cc_parser *parser, char **arguments)
{
    struct compiler_command *command = parser->command;
    command->end_of_flags = SIZE_MAX;
    for (; *arguments; arguments++) {
        const char *word = *arguments;
        bool is_flag = !parser->option;
        if (is_flag && !strcmp(word, "-Xlinker") && arguments[1] &&
            note_stripping(command, arguments[1])) {
            arguments++;
            continue;
        }
        if (is_flag && !strcmp(word, "-s")) {
            command->stripping = STRIP_ALL;
            continue;
        }
        if (is_flag && !strcmp(word, "--"))
            command->end_of_flags = MIN(command->end_of_flags, command->words.count);
        TRY(note_word(parser, word, 0));
        if (is_flag && starts(word, "-Wl,"))
            TRY(drop_stripping(parser, &word));
        TRY_ALLOC(!word || VEC_PUSH(&command->words, word));
    }
    command->end_of_flags = MIN(command->end_of_flags, command->words.count);
    return NULL;
}

struct error *parse_cc_command(char **arguments, struct arena *arena, struct compiler_command *out)
{
    struct cc_parser parser = {.command = out, .arena = arena};
    TRY(take_arguments(&parser, arguments));
    if (parser.makes_no_code || !parser.has_input)
        out->sources.count = 0;
    else if (!parser.stops_before_link && !parser.is_partial_link && !out->precompiles_header)
        out->program = out->output ? out->output : "a.out";
    out->declines_lto |= parser.wraps;
    out->writes_object = !out->program && !parser.writes_assembly;
    return NULL;
}

void compiler_command_deinit(struct compiler_command *command)
{
    VEC_FREE(&command->words);
    VEC_FREE(&command->sources);
    VEC_FREE(&command->objects);
    VEC_FREE(&command->libraries);
    VEC_FREE(&command->library_folders);
}
