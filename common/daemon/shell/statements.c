#include "common/daemon/shell/statements.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "common/os/file.h"

struct held_statement *statements_find(const struct statements *all, const char *site)
{
    VEC_EACH (held, &all->list)
        if (text_equal(trust_text(held->body, "site"), site))
            return held;
    return NULL;
}

static void hold(struct statements *all, json_t *message, json_t *body)
{
    struct held_statement *old = statements_find(all, trust_text(body, "site"));
    struct held_statement next = {json_incref(message), json_incref(body), true};
    if (!old) {
        VEC_PUSH(&all->list, next);
        return;
    }
    json_decref(old->message);
    json_decref(old->body);
    *old = next;
}

static int load_one(struct statements *all, const char *path, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    if (file_read(path, (size_t)4 * STATEMENT_BYTES_MAX, &text, err) < 0)
        return -1;
    json_auto_t *message = json_loads(buf_text(&text), 0, NULL);
    json_auto_t *body = statement_body(message);
    if (!body)
        return error_set(err, "%s is damaged; delete it, and the other daemons will send it again", path);
    hold(all, message, body);
    return 0;
}

int statements_load(struct statements *all, const char *trust_dir, struct error *err)
{
    DIR *dir = all->loaded ? NULL : opendir(trust_dir);
    int result = 0;
    for (const struct dirent *entry; dir && result == 0 && (entry = readdir(dir));) {
        SCOPED_FREE char *path = alloc_printf("%s/%s", trust_dir, entry->d_name);
        if (fnmatch("*.statement", entry->d_name, FNM_PERIOD) == 0)
            result = load_one(all, path, err);
    }
    if (dir)
        closedir(dir);
    all->loaded = true;
    return result;
}

void statements_free(struct statements *all)
{
    VEC_EACH (held, &all->list) {
        json_decref(held->message);
        json_decref(held->body);
    }
    VEC_FREE(&all->list);
}

int statements_take(struct statements *all, json_t *message, const struct authorities *a, struct error *err)
{
    json_auto_t *body = statement_body(message);
    if (!body)
        return error_set(err, "it names no site");
    const char *site = trust_text(body, "site");
    const struct held_statement *old = statements_find(all, site);
    if (old && old->valid && statement_version(old->body) >= statement_version(body))
        return 0;
    if (statement_verify(message, site, a, err) < 0)
        return -1;
    hold(all, message, body);
    return 1;
}

int statement_save(const json_t *message, const char *trust_dir, struct error *err)
{
    json_auto_t *body = statement_body(message);
    SCOPED_FREE char *text = json_dumps(message, JSON_COMPACT),
                     *path = alloc_printf("%s/%s.statement", trust_dir, trust_text(body, "site"));
    if (folder_make(trust_dir, 0700, err) < 0)
        return -1;
    return file_write(path, text, strlen(text), 0644, FILE_SYNCED, err);
}

static void judge(struct held_statement *held, const struct authorities *a)
{
    held->valid = statement_verify(held->message, trust_text(held->body, "site"), a, &(struct error){0}) == 0;
}

void statements_apply(struct statements *all, const struct identity *self, struct authorities *a)
{
    authorities_unlearn(a);
    struct held_statement *own = statements_find(all, self->site);
    if (own)
        judge(own, a);
    if (own && own->valid && self->role != ROLE_HOST)
        statement_apply_peers(own->body, a);
    VEC_EACH (held, &all->list) {
        if (held != own)
            judge(held, a);
        statement_apply_revoked(held->body, a);
    }
}
