/* ask.h: what every command that asks a scheduler shares: its options, and the whole of an answer. */
#pragma once

#include "client/lib/session.h"
#include "common/api/json.h"
#include "common/base/map.h"
#include "common/os/args.h"
#include "common/os/table.h"

struct client {
    const char *config;
    bool json;
    bool hostlist; /* Hosts are printed as Slurm writes them. */
    int64_t timeout_ms;
    const char *timeout_help; /* For a command whose --timeout is its own, and 0 by default. */
    struct session *session;
};

/* Parses `options` with --config, --json and --timeout added. Returns as args_parse() does. */
bool client_parse(struct client *c, const struct usage *usage, const struct option *options, int argc,
                  char **argv, int *status);
/* The same, but exits in place of returning false. */
void client_take(struct client *c, const struct usage *usage, const struct option *options, int argc,
                 char **argv);
/* --format, for a command that lists hosts. */
struct option client_format_option(struct client *c);
/* Returns STATUS_DONE or STATUS_REFUSED with an answer to show. Anything else has been reported. */
int client_ask(struct client *c, struct query q, struct reply *r);
/* The two halves of client_ask(). The first reports nothing, and fails only when no answer came. */
int client_try(struct client *c, struct query q, struct reply *r, struct error *err);
int client_judge(const struct client *c, const struct reply *r);
/* For a command of one query: asks, has `show` print an answer that is no failure, and cleans up. */
int client_run(struct client *c, struct query q,
               void (*show)(const struct client *c, const struct query *q, const struct reply *r));
/* Reports on stderr, and with --json on stdout too. Returns `status`. */
int client_fail(const struct client *c, int status, const char *format, ...) PRINTF_LIKE(3);
int client_open(struct client *c);
void client_close(struct client *c);

struct scheduler_search {
    bool found;
    size_t first_lacking; /* One more than the index of the first scheduler that lacks it, or 0. */
    struct error denial;  /* That scheduler's answer. */
    struct error silence; /* The error of a scheduler that could not tell, or "". */
};

/* Asks each scheduler for one job or service, and stays pinned to the one that has it. Free `r` either way.
 */
struct scheduler_search client_search(struct client *c, struct query q, struct reply *r);
/* The same, with a status. It reports a failure, in which `noun` names what was sought. */
int client_find(struct client *c, struct query q, const char *noun, struct reply *r);
/* Asks every scheduler for its jobs or services, and has `take` add each reply's rows to `sum`. `known` is
 * for `take` to skip rows that it has seen, since a config may name a scheduler twice. Returns a status. */
int client_gather(struct client *c, struct query q, const char *nouns,
                  void (*take)(struct reply *sum, const struct reply *r, struct map *known),
                  struct reply *sum, bool *complete);

/* Finds HOST or SITE/HOST, and sets the query's site and host. Returns a status. `r` then lists that host. */
int client_find_host(struct client *c, const char *typed, struct query *q, struct reply *r);

/* A listing that lacks a site says so on stderr. */
void warn_unreachable(const struct reply *r);
