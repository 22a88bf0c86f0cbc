#include "common/os/args.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPTIONS_MAX = 64 };

struct rows {
    const struct option *row[OPTIONS_MAX];
    bool seen[OPTIONS_MAX];
    size_t n;
};

int complain(int status, const char *format, ...)
{
    char text[2048];
    FORMAT_ARGUMENTS(text, format);
    text_make_plain(text); /* Messages quote input. */
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
    return status;
}

static void flatten(const struct option *table, struct rows *rows) // NOLINT(misc-no-recursion): tables nest
{
    for (; table->name || table->more; table++) {
        assert(rows->n < OPTIONS_MAX);
        if (table->more)
            flatten(table->more, rows);
        else
            rows->row[rows->n++] = table;
    }
}

static bool is_operand(const struct option *o)
{
    return o->name[0] != '-';
}

static struct phrase label(const struct option *o)
{
    return o->value ? phrase_of("%s %s", o->name, o->value) : phrase_of("%s", o->name);
}

static void print_examples(const struct usage *usage)
{
    if (usage->examples)
        printf("\nExamples:\n%s", usage->examples);
}

static void print_help(const struct usage *usage, const struct rows *rows)
{
    int width = 0;
    printf("Usage: %s", usage->command);
    for (size_t i = 0; i < rows->n; i++) {
        const struct option *o = rows->row[i];
        width = GREATER(width, (int)strlen(label(o).text));
        if (is_operand(o) || o->required)
            printf(o->required ? " %s" : " [%s]", label(o).text);
    }
    printf(" [options]\n\n%s\n\n", usage->summary);
    for (size_t i = 0; i < rows->n; i++) {
        const struct option *o = rows->row[i];
        printf("  %-*s  %s", width, label(o).text, o->help);
        if (o->fallback)
            printf(" (default %s)", o->fallback);
        putchar('\n');
    }
    print_examples(usage);
}

static int take(struct rows *rows, size_t i, const char *value, struct error *err)
{
    const struct option *o = rows->row[i];
    if (rows->seen[i] && !o->repeats && value)
        return error_set(err, "%s is given twice", o->name);
    rows->seen[i] = true;
    if (!value) {
        *(bool *)o->out = true;
        return 0;
    }
    return o->parse(value, o->out, err) < 0 ? error_wrap(err, "%s", o->name) : 0;
}

static int take_operand(struct rows *rows, const char *arg, struct error *err)
{
    for (size_t i = 0; i < rows->n; i++)
        if (is_operand(rows->row[i]) && (!rows->seen[i] || rows->row[i]->repeats))
            return take(rows, i, arg, err);
    return error_set(err, "unexpected argument '%s'", arg);
}

/* Takes the option at argv[*at], and moves `at` past a separate value. */
static int take_option(struct rows *rows, int argc, char **argv, int *at, struct error *err)
{
    const char *equals = strchr(argv[*at], '=');
    struct phrase name = phrase_of("%.*s", (int)strcspn(argv[*at], "="), argv[*at]);
    struct suggestion near = {.typed = name.text};
    for (size_t i = 0; i < rows->n; i++) {
        const struct option *o = rows->row[i];
        suggestion_offer(&near, o->name);
        if (!text_equal(o->name, name.text))
            continue;
        if (!o->value)
            return equals ? error_set(err, "%s takes no value", o->name) : take(rows, i, NULL, err);
        if (!equals && (*at + 1 == argc || strncmp(argv[*at + 1], "--", 2) == 0))
            return error_set(err, "%s needs a value: %s", o->name, label(o).text);
        return take(rows, i, equals ? equals + 1 : argv[++*at], err);
    }
    return error_set(err, "unknown option '%s'%s", name.text, suggestion_hint(&near).text);
}

static int take_all(struct rows *rows, int argc, char **argv, struct error *err)
{
    for (size_t i = 0; i < rows->n; i++)
        if (rows->row[i]->fallback && rows->row[i]->parse(rows->row[i]->fallback, rows->row[i]->out, err) < 0)
            return -1;
    bool options = true;
    for (int at = 1; at < argc; at++) {
        if (options && text_equal(argv[at], "--"))
            options = false;
        else if ((options && argv[at][0] == '-' && argv[at][1] ? take_option(rows, argc, argv, &at, err)
                                                               : take_operand(rows, argv[at], err)) < 0)
            return -1;
    }
    for (size_t i = 0; i < rows->n; i++)
        if (rows->row[i]->required && !rows->seen[i])
            return error_set(err, "%s is missing", label(rows->row[i]).text);
    return 0;
}

int args_apply(const struct option *options, int argc, char **argv, struct error *err)
{
    struct rows rows = {0};
    flatten(options, &rows);
    int at = 0;
    return take_option(&rows, argc, argv, &at, err) < 0 ? -1 : at + 1;
}

struct option *option_named(struct option *table, const char *name)
{
    while (!table->name || !text_equal(table->name, name))
        table++;
    return table;
}

static bool asks_for_help(const char *arg)
{
    return text_equal(arg, "--help") || text_equal(arg, "-h");
}

bool args_parse(const struct usage *usage, const struct option *options, int argc, char **argv, int *status)
{
    struct rows rows = {0};
    flatten(options, &rows);
    *status = STATUS_DONE;
    for (int i = 1; i < argc && !text_equal(argv[i], "--"); i++) {
        if (asks_for_help(argv[i])) {
            print_help(usage, &rows);
            return false;
        }
    }
    struct error err;
    if (take_all(&rows, argc, argv, &err) == 0)
        return true;
    *status = complain(STATUS_USAGE, "%s", err.text);
    fprintf(stderr, "Try '%s --help'.\n", usage->command);
    return false;
}

static void print_commands(FILE *to, const struct usage *usage, const struct command *commands)
{
    fprintf(to, "Usage: %s COMMAND [options]\n\n%s\n\n", usage->command, usage->summary);
    for (const struct command *c = commands; c->name; c++)
        fprintf(to, "  %-10s %s\n", c->name, c->help);
    fprintf(to, "\n'%s COMMAND --help' explains one.\n", usage->command);
}

/* Output that never reached its file is a failure, whatever the command thought. */
static int checked_output(int status)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != STATUS_DONE)
        return status;
    return errno == EPIPE ? STATUS_FAILED
                          : complain(STATUS_FAILED, "cannot write the output: %s", strerror(errno));
}

void args_exit(int status)
{
    exit(checked_output(status));
}

void args_take(const struct usage *usage, const struct option *options, int argc, char **argv)
{
    int status;
    if (!args_parse(usage, options, argc, argv, &status))
        args_exit(status);
}

int args_dispatch(const struct usage *usage, const struct command *commands, int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr, usage, commands);
        return STATUS_USAGE;
    }
    if (text_equal(argv[1], "--version")) {
        printf("%s %s\n", usage->command, OGIVE_VERSION);
        return STATUS_DONE;
    }
    bool help = asks_for_help(argv[1]) || text_equal(argv[1], "help");
    if (help && argc == 2) {
        print_commands(stdout, usage, commands);
        print_examples(usage);
        return STATUS_DONE;
    }
    struct suggestion near = {.typed = argv[help ? 2 : 1]};
    for (const struct command *c = commands; c->name; c++) {
        if (text_equal(c->name, near.typed))
            return checked_output(help ? c->run(2, (char *[]){argv[2], "--help", NULL})
                                       : c->run(argc - 1, argv + 1));
        suggestion_offer(&near, c->name);
    }
    complain(STATUS_USAGE, "unknown command '%s'%s", near.typed, suggestion_hint(&near).text);
    fprintf(stderr, "Try '%s --help'.\n", usage->command);
    return STATUS_USAGE;
}
