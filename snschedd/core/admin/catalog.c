#include "snschedd/core/admin/catalog.h"

#include "common/api/catalog/template.h"

struct change {
    struct task *task;
    struct template_row row; /* Its text is borrowed from the query. */
    uint64_t transaction;
};

struct catalog {
    struct map by_name; /* These rows own their text. */
    VEC(struct change) changes;
};

struct catalog *catalog_create(void)
{
    return alloc_array(1, sizeof(struct catalog));
}

static void row_free(struct template_row *row)
{
    if (row)
        free((void *)row->text.data);
    free(row);
}

static void drop(struct catalog *c, const char *name)
{
    struct template_row *row = map_get(&c->by_name, name);
    if (row)
        map_remove(&c->by_name, name);
    row_free(row);
}

static void keep(struct catalog *c, const struct template_row *row)
{
    struct template_row *copy = alloc_copy(row, sizeof *row);
    copy->text.data = alloc_copy(row->text.data, row->text.size);
    drop(c, row->name);
    map_put(&c->by_name, row->name, copy);
}

void catalog_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records)
        if (item->record.template)
            keep(s->catalog, item->record.template);
}

/* Erases the template if `row` is NULL. */
static uint64_t store(struct scheduler *s, const char *name, const struct template_row *row)
{
    struct phrase key = phrase_of("template/%s", name);
    return row ? journal_put(&s->node->journal, key.text, &(struct record){.template = row})
               : journal_erase(&s->node->journal, key.text);
}

static void finish_unknown(struct task *t)
{
    const struct map *all = &t->scheduler->catalog->by_name;
    struct suggestion near = {.typed = t->q->catalog.template->name};
    size_t cursor = 0;
    for (const struct template_row *row; (row = map_next(all, &cursor));)
        suggestion_offer(&near, row->name);
    task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "the catalog has no template %s%s", near.typed,
                                  suggestion_hint(&near).text));
}

void catalog_list(struct task *t)
{
    const struct map *all = &t->scheduler->catalog->by_name;
    const struct template_row *row =
        t->q->catalog.template ? map_get(all, t->q->catalog.template->name) : NULL;
    if (t->q->catalog.template && !row) {
        finish_unknown(t);
        return;
    }
    size_t cursor = 0;
    for (const struct template_row *each; !row && (each = map_next(all, &cursor));) {
        struct template_row brief = *each;
        brief.text = (struct bytes){0};
        task_reply(t, (struct answer){.more = true, .catalog.templates = &brief, .catalog.n_templates = 1});
    }
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .catalog.templates = row,
                                   .catalog.n_templates = row != NULL});
}

void catalog_add(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct catalog *c = s->catalog;
    struct change change = {.task = t, .row = *t->q->catalog.template};
    struct error err;
    if (template_check(&change.row, change.row.name, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    } else if (!map_get(&c->by_name, change.row.name) && c->by_name.n + c->changes.n >= TEMPLATES_MAX) {
        task_finish(t,
                    answer_of(OUTCOME_FAILED, "the catalog is at its limit of %d templates", TEMPLATES_MAX));
    } else {
        TEXT_COPY(change.row.author, identity_owner(&t->user).text);
        change.row.changed_wall_ms = scheduler_wall_ms(s);
        change.transaction = store(s, change.row.name, &change.row);
        VEC_PUSH(&c->changes, change);
    }
}

void catalog_remove(struct task *t)
{
    struct scheduler *s = t->scheduler;
    const struct template_row *row = t->q->catalog.template;
    if (map_get(&s->catalog->by_name, row->name))
        VEC_PUSH(&s->catalog->changes, (struct change){t, *row, store(s, row->name, NULL)});
    else
        finish_unknown(t);
}

static void apply(struct catalog *c, const struct change *change)
{
    bool adds = change->task->q->op == OP_TEMPLATE_ADD;
    if (adds)
        keep(c, &change->row);
    else
        drop(c, change->row.name);
    task_finish(change->task, (struct answer){.outcome = OUTCOME_DONE,
                                              .catalog.templates = &change->row,
                                              .catalog.n_templates = adds});
}

/* A transaction that failed is tried again, so what it would have written is put back as it was. */
static void take_back(struct scheduler *s, const struct change *change, const char *failure)
{
    store(s, change->row.name, map_get(&s->catalog->by_name, change->row.name));
    task_finish(change->task, answer_of(OUTCOME_FAILED, "%s cannot store it: %s",
                                        identity_describe(&s->node->settings.self).text, failure));
}

void catalog_stored(struct scheduler *s, uint64_t transaction, const char *failure)
{
    struct catalog *c = s->catalog;
    while (c->changes.n && (failure || c->changes.items[0].transaction <= transaction)) {
        struct change change = c->changes.items[0];
        VEC_REMOVE(&c->changes, 0);
        if (failure)
            take_back(s, &change, failure);
        else
            apply(c, &change);
    }
}

void catalog_destroy(struct catalog *c)
{
    size_t cursor = 0;
    for (struct template_row *row; (row = map_next(&c->by_name, &cursor));)
        row_free(row);
    map_free(&c->by_name);
    VEC_FREE(&c->changes);
    free(c);
}
