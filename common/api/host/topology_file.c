#include <math.h>
#include <string.h>
#include <unicase.h>

#include "common/base/map.h"
#include "common/method/topology/topology.h"
#include "common/os/csv.h"

enum { COLUMN_A, COLUMN_B, COLUMN_SPEED };
enum { LINKS_MAX = 1000000 };

struct reading {
    struct topology *topology;
    struct map numbers;   /* Of the nodes, by name. */
    struct map spellings; /* The first name of each kind that plain_spelling() gives. */
};

/* Frees the text, which libunistring made. */
static struct phrase phrase_from(uint8_t *text, size_t length)
{
    if (!text)
        abort(); /* Out of memory: see alloc.h. */
    struct phrase copy = phrase_of("%.*s", (int)length, text);
    free(text);
    return copy;
}

/* An accented letter may be one character or two, and looks the same. */
static struct phrase composed(const char *name)
{
    size_t length = 0;
    uint8_t *text = u8_normalize(UNINORM_NFC, (const uint8_t *)name, strlen(name), NULL, &length);
    return phrase_from(text, length);
}

/* Without what typing adds to a name by chance: its case, a full stop, wide forms of its letters. */
static struct phrase plain_spelling(const char *name)
{
    size_t length = 0;
    uint8_t *text = u8_casefold((const uint8_t *)name, strlen(name), NULL, UNINORM_NFKC, NULL, &length);
    return phrase_from(text, length - (text && length && text[length - 1] == '.'));
}

static int node_named(struct reading *r, const char *cell, uint32_t *out, struct error *err)
{
    bool plain_text = *cell && text_is_plain(cell) && strlen(cell) < NAME_SIZE;
    struct phrase normal = plain_text ? composed(cell) : (struct phrase){""};
    const char *name = normal.text;
    const uint32_t *known = map_get(&r->numbers, name);
    *out = known ? *known : (uint32_t)r->topology->nodes.n;
    if (known)
        return 0;
    if (!name[0] || strlen(name) >= NAME_SIZE)
        return error_set(err, "each end of a link needs a name, in plain text of under %d bytes", NAME_SIZE);
    if (name[0] == '#')
        return error_set(
            err, "the name '%s' starts with '#', so rows that start with it are comments; rename it", name);
    if (*out == TOPOLOGY_NODES_MAX)
        return error_set(err, "there are more than %d nodes", TOPOLOGY_NODES_MAX);
    struct phrase plain = plain_spelling(name);
    const char *other = map_get(&r->spellings, plain.text);
    if (other)
        return error_set(err, "'%s' is nearly '%s', which is above; spell a node one way throughout", name,
                         other);
    map_put(&r->spellings, plain.text, alloc_string(name));
    struct topology_node node = {0};
    TEXT_COPY(node.name, name);
    VEC_PUSH(&r->topology->nodes, node);
    map_put(&r->numbers, name, alloc_copy(out, sizeof *out));
    return 0;
}

static int take_link(struct csv_row *row, void *context, struct error *err)
{
    struct reading *r = context;
    struct edge e;
    double mbit_s;
    if (r->topology->edges.n == LINKS_MAX)
        return error_set(err, "there are more than %d links", LINKS_MAX);
    if (node_named(r, csv_text(row, COLUMN_A), &e.ends[0], err) < 0 ||
        node_named(r, csv_text(row, COLUMN_B), &e.ends[1], err) < 0 ||
        csv_number(row, COLUMN_SPEED, &mbit_s, err) < 0)
        return -1;
    if (e.ends[0] == e.ends[1])
        return error_set(err, "the link joins %s to itself", csv_text(row, COLUMN_A));
    if (mbit_s < 1e-6 || mbit_s > 1e9)
        return error_set(err, "mbit_s is %g, but a link carries from 0.000001 to 1e9", mbit_s);
    e.free = (uint64_t)llround(mbit_s * 1e6);
    VEC_PUSH(&r->topology->edges, e);
    return 0;
}

int topology_load(const char *path, struct topology *t, struct error *err)
{
    static const struct csv_column columns[] = {{"a", true, .kind = CSV_WORDS},
                                                {"b", true, .kind = CSV_WORDS},
                                                {"mbit_s", true, .unit = "Mbit/s"},
                                                {0}};
    struct reading r = {.topology = t};
    int result = csv_read(path, columns, take_link, &r, err);
    map_free_all(&r.numbers);
    map_free_all(&r.spellings);
    return result == 0 && !t->edges.n ? error_set(err, "%s has no links", path) : result;
}

void topology_free(struct topology *t)
{
    VEC_FREE(&t->nodes);
    VEC_FREE(&t->edges);
    VEC_FREE(&t->schedulers);
}
