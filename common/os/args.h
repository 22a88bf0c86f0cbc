/* args.h: command lines, from tables that feed both the parser and --help. */
#pragma once

#include "common/base/quantity.h"

/* A table of these ends with a zero row. */
struct option {
    const char *name; /* "--for", or for an operand its placeholder, "TRACE". Operands come in table order. */
    const char *value; /* The placeholder of an option's value. NULL for a flag, which sets a bool. */
    parse_fn *parse;
    void *out;
    const char *help;
    const char *fallback; /* Parsed first, and shown in the help. */
    bool required;
    bool repeats;              /* Otherwise giving it twice is an error. */
    const struct option *more; /* Alone in a row: the rows of another table go here. */
};

/* The table must have it. */
struct option *option_named(struct option *table, const char *name);

struct usage {
    const char *command;  /* "ogive match" */
    const char *summary;  /* A sentence or a short paragraph. */
    const char *examples; /* Lines, each ending in a newline; or NULL. */
};

/* Parses argv[1..]. Returns true to go on. Otherwise it has printed the help or what is wrong, and
 * `status` is what to exit with. */
bool args_parse(const struct usage *usage, const struct option *options, int argc, char **argv, int *status);

/* The same, but exits in place of returning false. */
void args_take(const struct usage *usage, const struct option *options, int argc, char **argv);
/* Takes the one option at argv[0], for options from a file. Returns how many words it took, or -1. */
int args_apply(const struct option *options, int argc, char **argv, struct error *err);
/* Exits as a command that had returned `status` would. */
_Noreturn void args_exit(int status);

/* A table of these ends with a zero row. `run` gets argv from its own name on. */
struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
};

/* Runs the command that argv[1] names, or answers --help and --version. Returns the exit status. */
int args_dispatch(const struct usage *usage, const struct command *commands, int argc, char **argv);

/* Prints "PROGRAM: message" to stderr, and returns `status`. */
int complain(int status, const char *format, ...) PRINTF_LIKE(2);
