// Writes indented JSON into a buffer. Zero all but `out`.
//
//     json_open(&json, NULL, '{');
//     json_number(&json, "total", 5);
//     json_close(&json, '}');
//
// `key` is NULL for the outermost value and in an array.
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    size_t depth;
    bool has_value; // The innermost object or array is not empty.
};

void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_number(struct json *json, const char *key, uint64_t number);
void json_decimal(struct json *json, const char *key, uint64_t hundredths);
void json_real(struct json *json, const char *key, double number); // To four places.
void json_bool(struct json *json, const char *key, bool value);

// Bytes that are not UTF-8 become U+FFFD.
void json_string(struct json *json, const char *key, const char *text);
