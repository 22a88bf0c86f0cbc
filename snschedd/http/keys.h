/* keys.h: a call's input, from tables of keys. Values go through the parsers of the command line. */
#pragma once

#include "common/api/json.h"
#include "common/base/buf.h"

enum key_shape {
    KEY_ONE,   /* A string, or a number; for parse_bool also true or false. */
    KEY_WORDS, /* A list of strings, each of which is parsed. */
    KEY_PAIRS, /* An object, whose parser gets "KEY=VALUE"; or a list of such strings, or one. */
    KEY_JSON,  /* Anything, unchecked: `out` is a json_t *, which the input keeps. */
};

/* A table of these ends with a zero row. A key whose value is null counts as left out. */
struct api_key {
    const char *name;
    parse_fn *parse;
    void *out;
    const char *unit;  /* What a JSON number is in, for a parser that wants a unit: "B", "s". */
    const char *alias; /* Another name: the answers' own, where that of the option differs. */
    enum key_shape shape;
    bool required;
    const struct api_key *more; /* Alone in a row: the rows of another table go here. */
};

/* An object, which is empty for an empty body; or NULL. */
json_t *api_parse_body(struct bytes body, struct error *err);
/* The texts that parsers get from a string or a list last as long as the input. */
int api_keys_read(const struct api_key *keys, json_t *input, struct error *err);
/* As the parsers take it. `unit` may be NULL. */
struct phrase api_number_text(json_t *number, const char *unit);
/* Checks that are shared with the command line speak of --input-size, where the key is input_size. */
void api_reword(struct error *err);

struct api_call;
/* The same for the call's input, with the key `timeout` added. */
int api_read(struct api_call *c, const struct api_key *keys, struct error *err);
