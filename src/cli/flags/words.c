// A response file holds words separated by white space. Either kind of quote groups, and a
// backslash makes the next character ordinary:
//
//     --binary="my app" -o my\ app.prof
//     @more-flags.txt
#include "cli/flags/words.h"

#include "base/buffer.h"
#include "base/file_kind.h"
#include "base/input.h"
#include "base/vec.h"

#include <ctype.h>
#include <unistd.h>

enum { MAX_RESPONSE_FILES = 1000 };

static void read_word(struct cursor *text, struct buffer *word)
{
    for (uint8_t quote = 0; cursor_left(text);) {
        uint8_t c = cursor_u8(text);
        if (c == '\\' && cursor_left(text))
            buffer_char(word, (char)cursor_u8(text));
        else if (quote ? c == quote : c == '"' || c == '\'')
            quote = quote ? 0 : c;
        else if (!quote && isspace(c))
            return;
        else
            buffer_char(word, (char)c);
    }
}

static struct error *split(struct words *words, struct bytes bytes, struct buffer *word)
{
    bool has_mark = bytes.size >= 3 && !memcmp(bytes.data, "\xef\xbb\xbf", 3);
    struct string_list *pending = &words->pending;
    size_t first = pending->count;
    for (struct cursor text = cursor_at(bytes, has_mark ? 3 : 0); cursor_left(&text);) {
        word->count = 0;
        read_word(&text, word);
        if (!word->count)
            continue;
        const char *copy = arena_string(words->arena, word->items, word->count);
        TRY_ALLOC(!word->failed && copy && VEC_PUSH(pending, copy));
    }
    for (size_t end = pending->count; first + 1 < end; first++, end--) {
        const char *swapped = pending->items[first];
        pending->items[first] = pending->items[end - 1];
        pending->items[end - 1] = swapped;
    }
    return NULL;
}

static struct error *read_response_file(struct words *words, const char *path)
{
    if (++words->files_read > MAX_RESPONSE_FILES)
        return error_new(ERROR_USAGE,
                         "%s: more than %d response files; check that it does not name itself",
                         path, MAX_RESPONSE_FILES);
    struct input input;
    TRY(input_open(&input, path));
    struct buffer word = {0};
    struct error *error = check_is_list(path, input.bytes);
    if (!error)
        error = split(words, input.bytes, &word);
    buffer_deinit(&word);
    input_close(&input);
    return error;
}

struct error *words_next(struct words *words, const char **word)
{
    for (;;) {
        if (words->pending.count)
            *word = words->pending.items[--words->pending.count];
        else
            *word = *words->rest ? *words->rest++ : NULL;
        // A word that names no file is an ordinary one, as it is for compilers.
        if (!*word || words->literal || **word != '@' || access(*word + 1, F_OK))
            return NULL;
        TRY(read_response_file(words, *word + 1));
    }
}

void words_deinit(struct words *words)
{
    VEC_FREE(&words->pending);
}
