/* connection_counts.h: connections counted by whose they are, so that a limit falls on whoever holds the
 * most. */
#pragma once

#include "common/base/map.h"
#include "common/base/vec.h"

/* Zero is empty. */
struct connection_counts {
    struct map parties;
    size_t n;
    uint64_t arrivals;
};

/* It is embedded in the member. Zero is in no connection counts. */
struct counted_connection {
    struct connection_owner *connection_owner;
    void *member;
    uint64_t arrival;
};

void connection_counts_join(struct connection_counts *c, const char *whose,
                            struct counted_connection *counted_connection, void *member);
/* Does nothing for a counted connection that is in no connection counts. */
void connection_counts_leave(struct counted_connection *counted_connection);
size_t connection_counts_count(const struct connection_counts *c, const char *whose);
/* The earliest member of the largest connection owner, whose size goes to `size`. NULL if the connection
 * counts is empty. */
void *connection_counts_most_spare(const struct connection_counts *c, size_t *size);
