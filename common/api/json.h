/* json.h: how every command and route writes JSON: cores, bytes, seconds, and shares of 1. */
#pragma once

#include <jansson.h>

#include "common/model/resource.h"

struct reply;

#define JSON_STYLE JSON_REAL_PRECISION(15)

/* An array of what `convert` makes of each item's address. */
#define JSON_ARRAY(items, n, convert)                             \
    __extension__({                                               \
        json_t *array_ = json_array();                            \
        for (size_t i_ = 0; i_ < (n); i_++)                       \
            json_array_append_new(array_, convert((items) + i_)); \
        array_;                                                   \
    })
#define JSON_OF_VEC(v, convert) JSON_ARRAY((v)->items, (v)->n, convert)

/* An integer when it is whole, and null when it is not finite. */
json_t *json_figure(double value);
json_t *json_amount(enum resource r, uint64_t amount);
json_t *json_seconds(int64_t ms);
/* 2026-01-02T03:04:05Z */
struct phrase format_stamp(int64_t wall_ms);
/* Null for 0. */
json_t *json_time(int64_t wall_ms);
/* Null for "". */
json_t *json_text_or_null(const char *text);
json_t *json_failure(const char *text);
json_t *json_unreachable(const struct reply *r);
/* {KEY: rows, "unreachable": […]}. It takes over the rows. */
json_t *json_listing(const char *key, json_t *rows, const struct reply *r);
/* Writes one line to stdout, and releases `value`. */
void json_print(json_t *value);
