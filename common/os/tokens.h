/* tokens.h: the bearer tokens of the HTTP API, and their file, which holds only their hashes. */
#pragma once

#include "common/base/arena.h"
#include "common/model/report.h"

/* Its usual name, beside the scheduler's config. */
#define TOKENS_FILE "tokens.yaml"

struct token_hash {
    uint8_t bytes[32];
};

struct token {
    struct token_hash hash;
    struct identity who;          /* Its site is "" for that of the scheduler. */
    uint64_t issued_s, expires_s; /* Since 1970. With 0 it never expires. */
    char note[NOTE_SIZE];
};

/* One whose tokens were all revoked at once, and who has had none since. */
struct revoked_user {
    struct identity who; /* Without a role. Its site is as a token's. */
    uint64_t at_s;
};

struct tokens {
    struct token *items;
    size_t n;
    struct revoked_user *revoked;
    size_t n_revoked;
};

/* A file that is missing has none. */
int tokens_read(const char *path, struct arena *arena, struct tokens *out, struct error *err);
int tokens_write(const char *path, const struct tokens *all, struct error *err);
/* Adds one like `t`, and gives its secret, which is kept nowhere. */
int tokens_issue(struct tokens *all, struct arena *arena, struct token t, struct phrase *secret,
                 struct error *err);

/* Notes that the token's user has been revoked, so that the scheduler ends their work. */
void tokens_revoke_user(struct tokens *all, struct arena *arena, const struct token *t, uint64_t at_s);

struct token_hash token_hash_of(const char *secret);
/* NULL if none has it. The time that it takes does not depend on the hashes. */
const struct token *tokens_find(const struct tokens *all, const struct token_hash *hash);
bool token_has_expired(const struct token *t, int64_t wall_ms);
/* The start of its hash, which is no secret. */
struct phrase token_id(const struct token *t);

parse_fn parse_person_role; /* enum role */
