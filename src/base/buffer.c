#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_uleb128(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_char(buffer, (char)(value | 0x80));
    buffer_char(buffer, (char)value);
}

void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_append(buffer, digits + start, sizeof digits - start);
}

void buffer_hex(struct buffer *buffer, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(buffer, "%02x", bytes[i]);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

const char *buffer_string(struct buffer *buffer)
{
    buffer_char(buffer, 0);
    if (buffer->failed)
        return "";
    buffer->count--;
    return buffer->items;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->items);
    *buffer = (struct buffer){0};
}

void buffer_shell_word(struct buffer *buffer, const char *word)
{
    if (!*word)
        buffer_text(buffer, "''");
    for (; *word; word++) {
        if (strchr(" \t!\"#$&'()*;<>?[\\]^`{|}~", *word))
            buffer_char(buffer, '\\');
        if (*word == '\n')
            buffer_text(buffer, "\"\n\"");
        else
            buffer_char(buffer, *word);
    }
}
