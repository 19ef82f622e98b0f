#include "base/json.h"

// How many bytes of `text` belong to its first character, and whether that is valid UTF-8.
static size_t measure_character(const uint8_t *text, bool *valid)
{
    uint8_t lead = text[0];
    size_t size = 1 + (lead >= 0xc2) + (lead >= 0xe0) + (lead >= 0xf0);
    *valid = lead < 0x80 || (lead >= 0xc2 && lead <= 0xf4);
    if (!*valid)
        return 1;
    // The second byte rules out overlong forms, surrogates and values above U+10FFFF.
    int least = 0x80 + (lead == 0xe0) * 0x20 + (lead == 0xf0) * 0x10;
    int most = 0xbf - (lead == 0xed) * 0x20 - (lead == 0xf4) * 0x30;
    for (size_t i = 1; i < size; i++, least = 0x80, most = 0xbf) {
        *valid = text[i] >= least && text[i] <= most;
        if (!*valid)
            return i;
    }
    return size;
}

static void put_quoted(struct buffer *out, const char *text)
{
    static const char escaped[] = "\"\\\t\n\r";
    buffer_char(out, '"');
    while (*text) {
        bool valid;
        size_t size = measure_character((const uint8_t *)text, &valid);
        const char *escape = strchr(escaped, *text);
        if (escape)
            buffer_printf(out, "\\%c", "\"\\tnr"[escape - escaped]);
        else if ((uint8_t)*text < ' ')
            buffer_printf(out, "\\u%04x", *text);
        else if (valid)
            buffer_append(out, text, size);
        else
            buffer_text(out, "\xef\xbf\xbd");
        text += size;
    }
    buffer_char(out, '"');
}

static void new_line(const struct json *json)
{
    buffer_char(json->out, '\n');
    for (size_t level = 0; level < json->depth; level++)
        buffer_text(json->out, "  ");
}

static void start_value(struct json *json, const char *key)
{
    if (json->has_value)
        buffer_char(json->out, ',');
    if (json->depth)
        new_line(json);
    if (key) {
        put_quoted(json->out, key);
        buffer_text(json->out, ": ");
    }
    json->has_value = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    buffer_char(json->out, bracket);
    json->depth++;
    json->has_value = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_value)
        new_line(json);
    buffer_char(json->out, bracket);
    if (!json->depth)
        buffer_char(json->out, '\n');
    json->has_value = true;
}

void json_number(struct json *json, const char *key, uint64_t number)
{
    start_value(json, key);
    buffer_decimal(json->out, number);
}

void json_decimal(struct json *json, const char *key, uint64_t hundredths)
{
    json_number(json, key, hundredths / 100);
    buffer_printf(json->out, ".%02u", (unsigned)(hundredths % 100));
}

void json_real(struct json *json, const char *key, double number)
{
    start_value(json, key);
    buffer_printf(json->out, "%.4f", number);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    buffer_text(json->out, value ? "true" : "false");
}

void json_string(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    put_quoted(json->out, text);
}
