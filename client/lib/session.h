/* session.h: the client's config, and its talk with the first scheduler that answers. */
#pragma once

#include <jansson.h>

#include "common/wire/reply.h"

struct session;

/* Reads the config, and does not connect yet. The program must ignore SIGPIPE. */
struct session *session_open(const char *config_path, struct error *err);
/* The same for a short-lived program, which borrows a keeper's connection, or leaves one behind when it
 * closes. */
struct session *session_open_shared(const char *config_path, struct error *err);
void session_close(struct session *s);
/* NULL under plain_tcp. Not for a shared session. */
const struct tls *session_tls(const struct session *s);
/* Who it acts as. Under plain_tcp that is known only once a scheduler has answered. */
const struct identity *session_user(const struct session *s);

/* Gets each part of an answer, and may hold the packet. The last has `more` unset. With NULL: the
 * scheduler was lost, so forget the parts so far, because the next one will start again. Returning false
 * ends the wait. */
typedef bool session_part_fn(void *context, struct packet *part);

/* Asks, and waits for the query's budget and a little more; OP_WATCH waits for as long as the scheduler
 * sends heartbeats. When a scheduler cannot be reached or is lost, it asks the next, with `fresh` unset if
 * the query may have been heard. The error names each scheduler and why it failed. The connection stays
 * open for the next query. */
int session_ask(struct session *s, struct query q, session_part_fn *take, void *context, struct error *err);
/* The same, with the parts joined. Free `r` even after a failure. */
int session_ask_whole(struct session *s, struct query q, struct reply *r, struct error *err);

/* Asks each scheduler in turn until one is the issuer that the request is for. Returns a status, and with
 * STATUS_DONE an answer, which the caller releases. */
int session_ask_issuer(struct session *s, json_t *request, json_t **answer, struct error *err);

size_t session_servers(const struct session *s);
/* From now on only this scheduler is asked. */
void session_pin(struct session *s, size_t server);
/* Connects unless it has, and pins the scheduler that answers. */
int session_reach(struct session *s, struct error *err);
void session_hang_up(struct session *s);

/* For several queries at once, after session_reach(). After a failure, hang up. */
int session_descriptor(const struct session *s);
/* Returns the call that its answer will carry, or 0. */
uint64_t session_post(struct session *s, struct query q, struct error *err);
/* Never waits. Returns 1 with a part of an answer, which the caller drops, or 0 when no more has come. */
int session_take(struct session *s, struct packet **part, struct error *err);
