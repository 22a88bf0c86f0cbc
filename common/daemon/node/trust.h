/* trust.h: who signed a relayed message, and whose word counts for which user. */
#pragma once

#include "common/wire/wire.h"

/* The daemons sign with their certificates' keys. The simulator has a cheap stand-in. */
struct signer {
    /* Appends to `signature`, and returns the certificates that vouch for it. */
    struct bytes (*sign)(void *context, struct bytes payload, struct buf *signature);
    int (*verify)(void *context, const struct sealed *sealed, struct identity *who, struct error *err);
    void *context;
};

/* A sealed message and the memory behind it. Zero is empty. */
struct envelope {
    struct sealed sealed;
    struct buf payload, signature, certificates;
};

/* With a NULL signer it is only encoded. */
void envelope_seal(struct envelope *e, const struct message *m, const struct signer *signer);
void envelope_free(struct envelope *e);

struct access {
    const struct name *shared; /* Sites whose people are at home at this one too. */
    size_t n_shared;
    const struct name *foreign; /* Sites that another organisation's CA vouches for. */
    size_t n_foreign;
};

/* Whether `user` is at home at `site`: may connect to its schedulers and, as an admin, run it. */
bool access_at_home(const struct access *a, const struct identity *user, const char *site);
/* Whether `user` is of another organisation, and not at home at `site`. */
bool access_is_outsider(const struct access *a, const struct identity *user, const char *site);
/* Whether `user` may put this query to `site`. */
int access_check(const struct access *a, const struct identity *user, const char *site, const struct query *q,
                 struct error *err);

/* Checks that `who` signed it. */
int sealed_verify(const struct sealed *sealed, const struct signer *signer, const struct identity *who,
                  struct error *err);
/* The packet of a flooded notice, not yet verified; or NULL. */
struct packet *sealed_notice(const struct sealed *sealed, struct error *err);

/* Numbers the notices of one daemon. Nothing is stored: a run starts from the wall clock, and if that has
 * gone back, a peer shows it the notice that it must outrank. */
struct order {
    uint64_t incarnation, sequence;
};

/* Returns whether `seen`, a verified notice in the daemon's own name, was from a run that outranked this. */
bool order_outrank(struct order *o, const struct notice *seen);
