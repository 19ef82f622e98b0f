#include "shell/build_systems.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/span.h"

#include <glob.h>
#include <unistd.h>

static struct error *keep_command(struct buffer *text, struct arena *arena, const char **out)
{
    *out = text->count ? arena_string(arena, text->items, text->count) : NULL;
    bool failed = text->failed || (text->count && !*out);
    buffer_deinit(text);
    return failed ? error_no_memory() : NULL;
}

// Returns how many folders have the marker. If it is one, this appends the command and that folder.
static size_t append_for_configured(struct buffer *text, const char *marker, const char *command)
{
    glob_t found = {0};
    size_t count = glob(marker, 0, NULL, &found) ? 0 : found.gl_pathc;
    if (count == 1) {
        found.gl_pathv[0][strcspn(found.gl_pathv[0], "/")] = 0;
        buffer_text(text, command);
        buffer_shell_word(text, found.gl_pathv[0]);
    }
    globfree(&found);
    return count;
}

static void append_for_files(struct buffer *text, unsigned jobs)
{
    static const struct {
        const char *file, *command;
        bool takes_jobs;
    } systems[] = {
        {"build.ninja", "ninja", false},
        {"GNUmakefile", "make", true},
        {"Makefile", "make", true},
        {"makefile", "make", true},
        {"Cargo.toml", "cargo build --release", false},
        {"configure", "test -f Makefile || ./configure && make", true},
        {"CMakeLists.txt", "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build",
         true},
        {"meson.build",
         "test -f build/build.ninja || meson setup build --buildtype=release && meson compile -C "
         "build",
         false},
    };
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        if (access(systems[i].file, F_OK))
            continue;
        buffer_text(text, systems[i].command);
        if (systems[i].takes_jobs)
            buffer_printf(text, " -j%u", jobs);
        return;
    }
}

struct error *usual_build_command(unsigned jobs, struct arena *arena, const char **out)
{
    struct buffer text = {0};
    size_t folders = append_for_configured(&text, "*/CMakeCache.txt", "cmake --build ");
    if (folders == 1)
        buffer_printf(&text, " -j%u", jobs);
    if (!folders && !append_for_configured(&text, "*/meson-info", "meson compile -C "))
        append_for_files(&text, jobs);
    return keep_command(&text, arena, out);
}

// The next word of a simple command, with its quotes. Empty at the command's end.
static struct bytes take_word(const char **text)
{
    const char *start = *text + strspn(*text, " \t"), *end = start;
    char quote = 0;
    for (int depth = 0; *end; end++) {
        if (*end == '\\' && quote != '\'' && end[1])
            end++;
        else if (quote)
            quote = *end == quote ? 0 : quote;
        else if (strchr("'\"`", *end))
            quote = *end;
        else if (*end == '(' || *end == ')')
            depth += *end == '(' ? 1 : -1;
        else if (depth <= 0 && strchr(" \t\n;&|<>", *end))
            break;
    }
    *text = end;
    return (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
}

static bool is_word(struct bytes word, const char *text)
{
    return span_take(&word, text) && !word.size;
}

static bool is_assignment(struct bytes word)
{
    return word.size && word.data[0] != '-' && span_find(word, '=') != NOT_FOUND;
}

static void append_word(struct buffer *text, struct bytes word)
{
    buffer_append(text, word.data, word.size);
    buffer_char(text, ' ');
}

struct build_tool {
    const char *name;
    const char *verb; // The word after its name, if it has one.
    const char *cleaner, *ending;
    const char *options[6];  // Those that cleaning needs as well, with their values.
    const char *switches[3]; // Likewise, without.
};

static const struct build_tool tools[] = {
    {"make", NULL, "make ", "clean", .options = {"-C", "-f", "--directory", "--file"}},
    {"gmake", NULL, "gmake ", "clean", .options = {"-C", "-f", "--directory", "--file"}},
    {"ninja", NULL, "ninja ", "-t clean", .options = {"-C", "-f"}},
    {"meson", "compile", "meson compile ", "--clean", .options = {"-C"}},
    {"cmake", "--build", "cmake ", "--target clean",
     .options = {"--build", "--config", "--preset"}},
    {"cargo", "build", "cargo clean ", "--quiet",
     .options = {"--profile", "--manifest-path", "--target-dir", "--target"},
     .switches = {"--release", "-r"}},
};

// As in make -sC lib.
static bool is_bundled_folder(struct bytes word)
{
    return word.size > 2 && word.data[0] == '-' && word.data[word.size - 1] == 'C' &&
           strspn((const char *)word.data + 1, "BeikrRsw") == word.size - 2;
}

static void append_options(struct buffer *text, const struct build_tool *tool, const char *rest)
{
    bool is_value = false;
    for (struct bytes word; (word = take_word(&rest)).size;) {
        if (!is_value && is_bundled_folder(word))
            word = span_of("-C");
        bool is_kept = is_value || is_assignment(word);
        is_value = false;
        for (const char *const *option = tool->options; *option; option++) {
            is_kept |= span_starts_with(word, *option);
            is_value |= is_word(word, *option);
        }
        for (const char *const *name = tool->switches; *name; name++)
            is_kept |= is_word(word, *name);
        if (is_kept)
            append_word(text, word);
    }
}

static const struct build_tool *tool_of(struct bytes name, const char *rest)
{
    name = span_from(name, span_find_last(name, '/') + 1);
    struct bytes verb = take_word(&rest);
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (is_word(name, tools[i].name) && (!tools[i].verb || is_word(verb, tools[i].verb)))
            return &tools[i];
    return NULL;
}

// Cargo cleans all projects that share a target folder, and all profiles unless one is named.
static bool may_clean(const struct build_tool *tool, const char *rest)
{
    return strcmp(tool->name, "cargo") != 0 ||
           (!getenv("CARGO_TARGET_DIR") &&
            (strstr(rest, " --release") || strstr(rest, " -r") || strstr(rest, " --profile")));
}

// Returns whether the simple command at `rest` runs a build tool.
static bool append_cleaning(struct buffer *text, const char *rest)
{
    const char *start = rest + strspn(rest, " \t");
    struct bytes name = take_word(&rest);
    while (is_assignment(name) || is_word(name, "env"))
        name = take_word(&rest);
    if (is_word(name, "cd")) {
        buffer_text(text, "cd ");
        append_word(text, take_word(&rest));
        buffer_text(text, "&& ");
    }
    const struct build_tool *tool = name.size ? tool_of(name, rest) : NULL;
    if (!tool || !may_clean(tool, rest))
        return false;
    buffer_append(text, start, (size_t)((const char *)name.data - start));
    buffer_text(text, tool->cleaner);
    append_options(text, tool, rest);
    buffer_text(text, tool->ending);
    return true;
}

struct error *usual_clean_command(const char *build, struct arena *arena, const char **out)
{
    struct buffer text = {0};
    size_t start = 0, end = 0; // Of the last cleaning.
    while (*build) {
        size_t next = text.count;
        if (append_cleaning(&text, build) && !text.failed) {
            bool is_repeated = end && next == end + strlen("; ") &&
                               text.count - next == end - start &&
                               !memcmp(text.items + start, text.items + next, end - start);
            start = is_repeated ? start : next;
            text.count = end = is_repeated ? end : text.count;
            buffer_text(&text, "; ");
        }
        while (take_word(&build).size) {
        }
        build += strspn(build, "\n;&|<>");
    }
    text.count = end;
    return keep_command(&text, arena, out);
}
