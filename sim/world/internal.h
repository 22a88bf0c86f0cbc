/* internal.h: what the files of sim/world ask of each other. */
#pragma once

#include "sim/world/world.h"

typedef void happen_fn(struct machine *m, void *data);

struct timed_event {
    struct appointment due; /* First, so that it leads to its event. */
    happen_fn *happen;
    struct machine *machine; /* Unless NULL, the event waits while it is frozen, and is void once it stops. */
    uint64_t run;
    void *data;
};

void world_after(struct world *w, int64_t delay_ms, happen_fn *happen, struct machine *m, void *data);
/* Returns whether there was anything up to then. */
bool world_step(struct world *w, int64_t until_ms);

void machine_step(struct machine *m, struct event ev);
void machine_free(struct machine *m);

/* For a replica: they go on until it ends or the agent does. */
void process_start_checks(struct machine *m, struct process *p);
/* Returns whether it can start. Otherwise its ending says why not. */
bool process_unpack(struct machine *m, struct process *p, const struct run_order *order);
void process_save(struct machine *m, struct process *p, int64_t at_ms);
/* Once it has ended. It may be called again. */
void process_collect(struct machine *m, struct process *p);
void machine_publish(struct machine *m, const struct publication *order);

void network_dial(struct machine *m, unsigned dial, const char *address);
void network_send(void *socket, const void *frames, size_t size);
void network_close(void *socket);
/* Its ends of all connections are gone. */
void network_drop(struct machine *m, bool tell_peers);
void network_free(struct world *w);

void exchange_hear(struct exchange *x, struct bytes frame);
void exchange_free(struct exchange *x);
/* Returns the client's socket, or NULL if the scheduler is down. */
void *network_call(struct machine *scheduler, const struct identity *user, struct exchange *x);
