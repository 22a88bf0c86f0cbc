/* journal.h: writes on their way to the store. Those made while one transaction is being stored go together
 * in the next, and a transaction that fails is tried again. Zero is empty. */
#pragma once

#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/model/record.h"

struct write {
    char *key;
    struct buf value;
    bool erase;
};

/* It is stored whole or not at all. */
struct transaction {
    VEC(struct write *) writes;
};

struct journal {
    struct map waiting;
    struct transaction flying;
    uint64_t taken;  /* Batches are numbered from 1. */
    uint64_t stored; /* The last one that succeeded. */
};

/* What a store held when the daemon started. */
struct saved_record {
    const char *key;
    struct record record;
};

struct saved {
    VEC(struct saved_record) records;
    VEC(const char *) lost_keys; /* Of records that were damaged. */
    bool lost_only_those;        /* After damage: every other record is certain to be there. */
    struct arena arena;
};

/* These return the number of the transaction that will carry the write. */
uint64_t journal_put(struct journal *j, const char *key, const struct record *record);
uint64_t journal_put_encoded(struct journal *j, const char *key, struct bytes record);
uint64_t journal_erase(struct journal *j, const char *key);

/* NULL while there is nothing to write, or a transaction is in flight. It stays valid until journal_landed().
 */
const struct transaction *journal_take(struct journal *j);
void journal_landed(struct journal *j, bool stored);
void journal_free(struct journal *j);

int saved_add(struct saved *s, const char *key, const void *value, size_t size, struct error *err);
void saved_free(struct saved *s);
