/* task.h: queries that the gateway is working on, and their answers. */
#pragma once

#include "common/daemon/node/relay.h"
#include "gnaggd/core/state.h"

/* Where an answer goes. */
struct requester {
    link_id link;
    struct packet *relay, *query;
    int64_t since_ms;
    bool trusted; /* The query is known to be from its user. */
    struct answer_context context;
};

/* A query that waits for hosts. Each kind embeds one first. */
struct task {
    struct gateway *gateway;
    struct requester requester;
    void (*destroy)(struct task *task);
    size_t place; /* Among the gateway's. */
};

void requester_reply(struct gateway *g, struct requester *to, struct answer answer);
void task_begin(struct gateway *g, struct task *task, struct requester *requester,
                void (*destroy)(struct task *));
void task_end(struct task *task);
