#include "common/daemon/shell/connection_counts.h"

struct connection_owner {
    struct connection_counts *connection_counts;
    char *name;
    VEC(struct counted_connection *) counted_connections; /* Earliest first, and never none. */
};

void connection_counts_join(struct connection_counts *c, const char *whose,
                            struct counted_connection *counted_connection, void *member)
{
    struct connection_owner *connection_owner = map_get(&c->parties, whose);
    if (!connection_owner) {
        connection_owner = alloc_array(1, sizeof *connection_owner);
        *connection_owner = (struct connection_owner){.connection_counts = c, .name = alloc_string(whose)};
        map_put(&c->parties, whose, connection_owner);
    }
    *counted_connection = (struct counted_connection){connection_owner, member, c->arrivals++};
    VEC_PUSH(&connection_owner->counted_connections, counted_connection);
    c->n++;
}

void connection_counts_leave(struct counted_connection *counted_connection)
{
    struct connection_owner *connection_owner = counted_connection->connection_owner;
    if (!connection_owner)
        return;
    struct connection_counts *c = connection_owner->connection_counts;
    VEC_DROP(&connection_owner->counted_connections, counted_connection);
    *counted_connection = (struct counted_connection){0};
    if (!connection_owner->counted_connections.n) {
        map_remove(&c->parties, connection_owner->name);
        VEC_FREE(&connection_owner->counted_connections);
        free(connection_owner->name);
        free(connection_owner);
    }
    if (--c->n == 0)
        map_free(&c->parties);
}

size_t connection_counts_count(const struct connection_counts *c, const char *whose)
{
    const struct connection_owner *connection_owner = map_get(&c->parties, whose);
    return connection_owner ? connection_owner->counted_connections.n : 0;
}

void *connection_counts_most_spare(const struct connection_counts *c, size_t *size)
{
    const struct counted_connection *best = NULL;
    size_t cursor = 0;
    *size = 0;
    for (const struct connection_owner *connection_owner;
         (connection_owner = map_next(&c->parties, &cursor));) {
        const struct counted_connection *first = connection_owner->counted_connections.items[0];
        if (!best || connection_owner->counted_connections.n > *size ||
            (connection_owner->counted_connections.n == *size && first->arrival < best->arrival)) {
            best = first;
            *size = connection_owner->counted_connections.n;
        }
    }
    return best ? best->member : NULL;
}
