#include "common/os/tokens.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <string.h>
#include <unistd.h>

#include "common/os/config/config.h"
#include "common/os/file.h"

/* So many rows fit a config's size, whatever their names and notes. */
enum { TOKENS_MAX = 1000, SECRET_BYTES = 32, ID_BYTES = 6 };

#define LAST_SECOND UINT64_C(253402300799) /* Of the year 9999. */

static struct phrase hex_of(const uint8_t *bytes, size_t n)
{
    struct phrase hex = {""};
    for (size_t i = 0; i < n; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", bytes[i]);
    return hex;
}

static int parse_hash(const char *text, void *out, struct error *err)
{
    struct token_hash *hash = out;
    size_t digits = 2 * sizeof hash->bytes;
    if (strspn(text, "0123456789abcdef") != digits || text[digits])
        return error_set(err, "write the token's SHA-256 as %zu hexadecimal digits, never the token itself",
                         digits);
    OPENSSL_hexstr2buf_ex(hash->bytes, sizeof hash->bytes, NULL, text, '\0');
    return 0;
}

int parse_person_role(const char *text, void *out, struct error *err)
{
    if (parse_role(text, out, err) < 0 || !role_is_person(*(enum role *)out))
        return error_set(err, "'%s' is not viewer, user or admin", text);
    return 0;
}

static int parse_second(const char *text, void *out, struct error *err)
{
    if (parse_u64(text, out, err) < 0)
        return -1;
    return *(uint64_t *)out <= LAST_SECOND ? 0 : error_set(err, "write seconds since 1970");
}

static int take_note(const char *text, void *out, struct error *err)
{
    (void)err;
    text_copy(out, NOTE_SIZE, text);
    text_make_plain(out);
    return 0;
}

#define AT(field) CONFIG_FIELD(struct token, field)
static const struct config_key token_keys[] = {
    {"sha256", AT(hash), parse_hash, .required = true, .help = "Of the token"},
    {"user", AT(who.name), parse_name, .required = true, .help = "Whom it acts as"},
    {"role", AT(who.role), parse_person_role, .required = true, .help = "viewer, user or admin"},
    {"site", AT(who.site), parse_name, .help = "The user's, if not the scheduler's"},
    {"issued", AT(issued_s), parse_second, .help = "In seconds since 1970"},
    {"expires", AT(expires_s), parse_second, .help = "The same"},
    {"note", AT(note), take_note, .help = "What it is for"},
    {0},
};

static const struct config_key revoked_keys[] = {
    {"user", CONFIG_FIELD(struct revoked_user, who.name), parse_name, .required = true, .help = "Their name"},
    {"site", CONFIG_FIELD(struct revoked_user, who.site), parse_name,
     .help = "Theirs, if not the scheduler's"},
    {"at", CONFIG_FIELD(struct revoked_user, at_s), parse_second, .required = true,
     .help = "In seconds since 1970"},
    {0},
};

struct token_file {
    LIST(struct token) tokens;
    LIST(struct revoked_user) revoked;
};

static int check_distinct(const char *path, const struct tokens *all, struct error *err)
{
    for (const struct token *t = all->items; t != all->items + all->n; t++)
        if (tokens_find(all, &t->hash) != t)
            return error_set(err, "%s: the token %s is there twice", path, token_id(t).text);
    return 0;
}

int tokens_read(const char *path, struct arena *arena, struct tokens *out, struct error *err)
{
    static const struct config_key keys[] = {{"tokens", CONFIG_ITEMS(CONFIG_ROWS, struct token_file, tokens),
                                              .more = token_keys, .help = "A row each"},
                                             {"revoked",
                                              CONFIG_ITEMS(CONFIG_ROWS, struct token_file, revoked),
                                              .more = revoked_keys, .help = "Users whose work is to end"},
                                             {0}};
    *out = (struct tokens){0};
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return 0;
    SCOPED(config_free) struct config file = {0};
    struct token_file rows = {0};
    int result = config_read(&file, path, keys, &rows, err);
    if (result == 0)
        *out = (struct tokens){
            arena_copy(arena, rows.tokens.items, rows.tokens.n * sizeof *rows.tokens.items), rows.tokens.n,
            arena_copy(arena, rows.revoked.items, rows.revoked.n * sizeof *rows.revoked.items),
            rows.revoked.n};
    return result < 0 || !out->n ? result : check_distinct(path, out, err);
}

static void put_token(struct buf *out, const struct token *t)
{
    buf_printf(out, "  - sha256: \"%s\"\n    user: \"%s\"\n    role: %s\n    issued: %" PRIu64 "\n",
               hex_of(t->hash.bytes, sizeof t->hash.bytes).text, t->who.name, role_name(t->who.role),
               t->issued_s);
    if (t->who.site[0])
        buf_printf(out, "    site: \"%s\"\n", t->who.site);
    if (t->expires_s)
        buf_printf(out, "    expires: %" PRIu64 "\n", t->expires_s);
    if (!t->note[0])
        return;
    json_auto_t *note = json_string(t->note); /* Quoted as JSON, it is YAML too. */
    SCOPED_FREE char *quoted = json_dumps(note, JSON_ENCODE_ANY);
    buf_printf(out, "    note: %s\n", quoted);
}

int tokens_write(const char *path, const struct tokens *all, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text,
               "# Kept by 'ogive token'. The scheduler reads it at its start and on SIGHUP.\ntokens:%s\n",
               all->n ? "" : " []");
    for (size_t i = 0; i < all->n; i++)
        put_token(&text, &all->items[i]);
    for (size_t i = 0; i < all->n_revoked; i++) {
        const struct revoked_user *r = &all->revoked[i];
        buf_printf(&text, "%s  - user: \"%s\"\n    at: %" PRIu64 "\n", i ? "" : "revoked:\n", r->who.name,
                   r->at_s);
        if (r->who.site[0])
            buf_printf(&text, "    site: \"%s\"\n", r->who.site);
    }
    /* It must read back, or the scheduler would not start. */
    SCOPED(config_free) struct config check = {0};
    static const struct config_key any[] = {{.name = CONFIG_ANY_OTHER}, {0}};
    if (config_parse(&check, path, text.data, any, &(int){0}, err) < 0)
        return -1;
    /* The scheduler has an account of its own, and a hash gives nothing away. */
    return file_write(path, text.data, text.size, 0644, FILE_SYNCED, err);
}

static void unlist_revoked(struct tokens *all, const struct identity *who)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->n_revoked; i++)
        if (!text_equal(all->revoked[i].who.name, who->name) ||
            !text_equal(all->revoked[i].who.site, who->site))
            all->revoked[kept++] = all->revoked[i];
    all->n_revoked = kept;
}

/* The oldest were acted on long ago, and make room. */
void tokens_revoke_user(struct tokens *all, struct arena *arena, const struct token *t, uint64_t at_s)
{
    unlist_revoked(all, &t->who);
    size_t n = LESSER(all->n_revoked, TOKENS_MAX - 1);
    struct revoked_user *rows = arena_array(arena, n + 1, sizeof *rows);
    for (size_t i = 0; i < n; i++)
        rows[i] = all->revoked[all->n_revoked - n + i];
    rows[n] = (struct revoked_user){t->who, at_s};
    all->revoked = rows;
    all->n_revoked = n + 1;
}

int tokens_issue(struct tokens *all, struct arena *arena, struct token t, struct phrase *secret,
                 struct error *err)
{
    uint8_t random[SECRET_BYTES];
    if (all->n >= TOKENS_MAX)
        return error_set(err, "there are %d tokens already; revoke some", TOKENS_MAX);
    if (RAND_bytes(random, sizeof random) != 1)
        return error_set(err, "there are no random bytes for a token");
    *secret = phrase_of("ogive_%s", hex_of(random, sizeof random).text);
    t.hash = token_hash_of(secret->text);
    struct token *items = arena_array(arena, all->n + 1, sizeof *items);
    for (size_t i = 0; i < all->n; i++)
        items[i] = all->items[i];
    items[all->n] = t;
    all->items = items;
    all->n++;
    unlist_revoked(all, &t.who);
    return 0;
}

/* A secret is 256 random bits, so it needs neither salt nor stretching. */
struct token_hash token_hash_of(const char *secret)
{
    struct token_hash hash = {0};
    SHA256((const uint8_t *)secret, strlen(secret), hash.bytes);
    return hash;
}

const struct token *tokens_find(const struct tokens *all, const struct token_hash *hash)
{
    const struct token *found = NULL;
    for (size_t i = 0; i < all->n; i++)
        if (CRYPTO_memcmp(&all->items[i].hash, hash, sizeof *hash) == 0)
            found = &all->items[i];
    return found;
}

bool token_has_expired(const struct token *t, int64_t wall_ms)
{
    return t->expires_s && wall_ms / SECOND_MS >= (int64_t)t->expires_s;
}

struct phrase token_id(const struct token *t)
{
    return hex_of(t->hash.bytes, ID_BYTES);
}
