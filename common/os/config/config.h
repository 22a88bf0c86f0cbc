/* config.h: YAML files, from tables of keys that feed the parser, the defaults and --help. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/map.h"
#include "common/base/quantity.h"

enum { CONFIG_BYTES_MAX = 1 << 20, CONFIG_ITEMS_MAX = 4096 };

enum config_shape {
    CONFIG_ONE,
    CONFIG_LIST, /* A single value counts as a list of one. */
    CONFIG_MAP,  /* A list whose parser gets "KEY=VALUE". */
    CONFIG_ROWS, /* A list of maps, whose keys are `more`. With `parse`, a text can stand for a row. */
    CONFIG_TREE, /* Anything, unchecked: the field is a const struct item *. */
};

/* The field of a key of any shape but CONFIG_ONE and CONFIG_TREE. */
#define LIST(type)               \
    struct {                     \
        __typeof__(type) *items; \
        size_t n;                \
    }

/* A table of these ends with a zero row. */
struct config_key {
    const char *name;    /* "tls.key" is `key:` under `tls:`. */
    size_t offset, size; /* The size of the field, or of one item of a list. */
    parse_fn *parse;
    const char *fallback; /* For a list, items joined by ", ". Without one the field is left alone. */
    const char *help;
    enum config_shape shape;
    bool required;
    bool fixed;                    /* A running daemon cannot change it. For CONFIG_ONE. */
    const void *blank;             /* What each of the rows starts as; NULL for zeroes. */
    const struct config_key *more; /* In a row without a name: that table's rows go here, from `offset`. */
};

/* A row with only this name lets unknown keys pass, for reading a part of another program's config. */
#define CONFIG_ANY_OTHER "\n"

#define CONFIG_FIELD(type, field) .offset = offsetof(type, field), .size = sizeof(((type *)0)->field)
#define CONFIG_ITEMS(how, type, field) \
    .shape = (how), .offset = offsetof(type, field), .size = sizeof *((type *)0)->field.items

/* const char *. In a config, a relative path starts at the file's folder. */
parse_fn parse_path;

/* A file that has been read. It owns the texts and lists that were put in the caller's struct. */
struct config {
    const char *path;
    struct arena arena;
    struct map given; /* The item of each key that the file sets. */
};

/* Fills `out`. Errors start with "PATH:LINE: ". Free the config even after one. */
int config_read(struct config *c, const char *path, const struct config_key *keys, void *out,
                struct error *err);
/* Only its text, in the form that config_parse() takes. The caller frees it even after a failure. */
int config_read_text(const char *path, struct buf *text, struct error *err);
/* The same for text that has been read already. */
int config_parse(struct config *c, const char *path, const char *text, const struct config_key *keys,
                 void *out, struct error *err);
void config_free(struct config *c);

/* Whether the file sets the key. */
bool config_has(const struct config *c, const char *key);
/* For the caller's own checks: puts "PATH:LINE: KEY: " before the error, and returns -1. */
int config_blame(const struct config *c, const char *key, struct error *err);
/* The same, for an error that it formats. */
#define config_refuse(c, key, err, ...) (error_format(err, __VA_ARGS__), config_blame(c, key, err))

/* Gives each fixed key in `next` the value that it has in `running`, which must outlive it. Returns those
 * that differed, joined by ", ". */
struct phrase config_keep_fixed(const struct config_key *keys, const void *running, void *next);
/* Lists the keys on stdout. */
void config_print_help(const struct config_key *keys);
