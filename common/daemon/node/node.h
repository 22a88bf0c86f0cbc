/* node.h: what every daemon's core stands on: links with their hellos, heartbeats and redials, calls and
 * their deadlines, and the journal. Events go in and effects come out. It has no socket, file or clock, so
 * the daemons and the simulator drive the same code. */
#pragma once

#include <sys/queue.h>

#include "common/base/agenda.h"
#include "common/base/bucket.h"
#include "common/base/idmap.h"
#include "common/base/rng.h"
#include "common/daemon/node/counts.h"
#include "common/wire/journal.h"
#include "common/wire/wire.h"

/* The shell numbers links from 1, in the order in which they open. */
typedef uint64_t link_id;

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* Slow, and pure but for a volume. It is embedded in whatever it works on, which the core leaves alone until
 * it is done. */
struct work {
    void (*run)(struct work *work);
    void (*done)(struct work *work); /* If it is set, it takes the place of the core's `worked`. */
};

struct boot {
    const struct saved *saved;
    uint64_t boot_id; /* Changes whenever `now_ms` starts again. */
    int64_t wall_ms;
    const char *damage; /* NULL, or why a state file was set aside, so that `saved` is not all there was. */
};

enum event_kind {
    EVENT_START,
    EVENT_TIMER,
    EVENT_OPENED, /* A connection has proved who is at its other end. */
    EVENT_FRAME,
    EVENT_CLOSED,
    EVENT_DIAL_FAILED,
    EVENT_STORED,
    EVENT_WORKED,
    EVENT_INPUT,   /* Of a kind that only one core knows. */
    EVENT_NEWS,    /* The `input` is what came of an EFFECT_ORDER. */
    EVENT_VITALS,  /* The `input` is a struct vitals. */
    EVENT_RELOAD,  /* New `settings`, and the core's own as `input`. The identity stays as it was. */
    EVENT_COMMAND, /* The `input` is what someone at the machine asks for, of a kind that one core knows. */
};

enum { ACCEPTED = 0 };

struct event {
    enum event_kind kind;
    int64_t now_ms; /* The boot clock. */
    link_id link;
    void *socket;                /* Comes back in the link's effects. */
    const struct identity *peer; /* NULL on plain TCP, where the hello is taken at its word. */
    uint64_t certificate;        /* A digest of the issuer and serial number of the peer's; or 0. */
    unsigned dial;               /* That of the EFFECT_DIAL, or ACCEPTED. */
    int64_t wall_ms;             /* With EVENT_VITALS. With EVENT_OPENED, for the hello alone; or 0. */
    struct bytes frame;
    const char *why; /* For a failure; NULL when a transaction was stored. */
    const struct boot *boot;
    struct work *work;
    const void *input;
    const struct node_settings *settings;
};

enum effect_kind {
    EFFECT_SEND,  /* Whole frames. */
    EFFECT_CLOSE, /* After what was sent. The link gets no more effects and needs no EVENT_CLOSED. */
    EFFECT_DIAL,  /* The text is the address. It ends in EVENT_OPENED or EVENT_DIAL_FAILED. */
    EFFECT_LOG,
    EFFECT_ANNOUNCE, /* A line for the announcement log. */
    EFFECT_ACT,      /* One for the activity log. */
    EFFECT_STORE,
    EFFECT_WORK,
    EFFECT_ORDER, /* Of a kind that only one core and its own shell know. */
};

struct effect {
    enum effect_kind kind;
    void *socket;
    unsigned dial;
    enum log_level level;
    size_t offset, size; /* In `bytes`. Text ends in a NUL. */
    const struct transaction *transaction;
    struct work *work;
    const void *order;
};

struct effects {
    VEC(struct effect) list;
    struct buf bytes;
    struct arena arena; /* For orders. */
    int64_t wake_at_ms;
};

struct link {
    link_id id;
    struct identity peer;
    uint64_t certificate; /* As in its EVENT_OPENED. */
    void *data;           /* The core's. */
    void *socket;
    unsigned dial;
    bool up, closing;
    unsigned offered, features; /* Of enum feature: in its own hello, and in the peer's. */
    char region[NAME_SIZE];     /* From the peer's. */
    int64_t opened_ms, heard_ms, sent_ms, peer_heartbeat_ms;
    TAILQ_HEAD(, call) calls; /* That wait for its peer. */
};

/* Those that a core has no use for may be NULL. */
struct core_ops {
    void (*start)(void *core, const struct boot *boot);
    int (*admit)(void *core, const struct link *link, struct error *err);
    /* Returns the features to offer, and may add to the hello. The peer may still be unknown. */
    unsigned (*offer)(void *core, const struct link *link, struct hello *hello);
    void (*link_up)(void *core, struct link *link);
    void (*link_down)(void *core, struct link *link, const char *why);
    void (*receive)(void *core, struct link *link, struct packet *packet);
    void (*stored)(void *core, uint64_t transaction, const char *failure);
    void (*worked)(void *core, struct work *work);
    void (*input)(void *core, const void *input);
    void (*news)(void *core, const void *news);
    void (*command)(void *core, const void *command);
    void (*reload)(void *core, const void *settings);
    /* Runs after every event, and returns when it next has something to do. */
    int64_t (*tick)(void *core);
    void (*destroy)(void *core);
    /* For health.h. */
    void (*alerts)(const void *core, alert_list *out);
    int (*check_health)(const void *core, struct error *err);
    void (*measure)(const void *core, struct metrics *m);
};

struct node_settings {
    struct identity self;
    int64_t heartbeat_ms;
    const char *const *addresses; /* Borrowed until the next EVENT_RELOAD has been taken. */
    size_t n_addresses;
    bool one_address; /* Keep a link to any one of them, not to each. */
    uint64_t seed;
};

/* `packet` holds an answer, or a part of one, or is NULL when none will come. */
typedef void call_fn(void *context, size_t index, struct packet *packet);

struct dialer {
    unsigned id;
    char address[NOTE_SIZE];
    int64_t due_ms; /* NEVER while it is dialling or connected. */
    unsigned failures;
    uint64_t complaint; /* A hash of the last failure that was logged. */
};

struct closure {
    link_id link;
    bool by_us;
    char why[NOTE_SIZE];
};

struct node {
    struct node_settings settings;
    const struct core_ops *ops;
    void *core;
    int64_t now_ms, started_ms;
    struct rng rng;
    struct effects effects;
    VEC(struct link *) links; /* Oldest first. */
    struct idmap links_by_id;
    VEC(struct closure) closures;
    VEC(struct dialer) dialers;
    unsigned last_dialer;
    int64_t sweep_at_ms;
    struct bucket complaints; /* Paces the log lines that peers can cause. */
    struct idmap calls;
    struct agenda deadlines; /* Of the calls. */
    uint64_t last_call;
    struct journal journal;
    struct error store_failure; /* Empty while the store works. */
    int64_t store_at_ms;
    struct vitals vitals;
    int64_t wall_offset_ms;
    struct node_counts counts;
};

struct node *node_create(const struct node_settings *settings, const struct core_ops *ops, void *core);
/* With its core. No work or transaction may be running. */
void node_destroy(struct node *n);
/* The effects are valid until the next step. */
const struct effects *node_step(struct node *n, const struct event *ev);

/* The rest is for cores. */

/* NULL unless the link is up. */
struct link *node_link(const struct node *n, link_id id);
/* Does nothing unless the link is up. */
void node_send(struct node *n, link_id id, const struct message *m);
void node_answer(struct node *n, link_id id, uint64_t call, struct answer answer);
/* Tells the peer why. The core hears link_down before the step ends, but never from within this call. */
void node_close(struct node *n, link_id id, const char *format, ...) PRINTF_LIKE(3);
/* "" for a link that was accepted. */
const char *node_address_of(const struct node *n, const struct link *link);
/* Whether every address that it should have a link to has one. */
bool node_fully_dialled(const struct node *n);

void node_log(struct node *n, enum log_level level, const char *format, ...) PRINTF_LIKE(3);
void node_announce(struct node *n, const char *line);
void node_act(struct node *n, const struct act *act);
void node_work(struct node *n, struct work *work);
/* Copies the order. What it points at belongs in `effects.arena`, or must last as long. */
void node_order(struct node *n, const void *order, size_t size);

/* Waits for an answer from the peer of `link`, and returns the number that it must carry. `done` runs for
 * each part, or with NULL at the deadline or when the link is not up; but never from within this call. */
uint64_t node_expect(struct node *n, link_id link, int64_t timeout_ms, call_fn *done, void *context,
                     size_t index);
/* Sends a query and waits for its answer. */
void node_call(struct node *n, link_id link, struct query q, int64_t timeout_ms, call_fn *done, void *context,
               size_t index);
/* Runs `done` with NULL after a while. Returns a number for node_hasten(). */
uint64_t node_after(struct node *n, int64_t delay_ms, call_fn *done, void *context);
/* Ends that wait before this step is over, unless it has ended. */
void node_hasten(struct node *n, uint64_t wait);
