#include "common/method/quote/memo.h"

#include "common/base/alloc.h"
#include "common/method/quote/absence.h"

static void start_over(struct memo *m, struct series past, double size)
{
    free(m->with_absences);
    float *with_absences = absence_fill(past);
    past.free = with_absences ? with_absences : past.free;
    *m = (struct memo){.end = past.end,
                       .n_slots = past.n,
                       .present = series_present(past),
                       .with_absences = with_absences,
                       .slot_s = past.slot_s,
                       .size = size,
                       .capacity = m->capacity,
                       .entries = m->entries};
}

struct series memo_follow(struct memo *m, struct series past, double size)
{
    if (m->end != past.end || m->n_slots != past.n || m->slot_s != past.slot_s || m->size != size)
        start_over(m, past, size);
    past.free = m->with_absences ? m->with_absences : past.free;
    return past;
}

struct memo_entry *memo_entry(struct memo *m, const struct quote_method *method, const struct question *q)
{
    for (size_t i = 0; i < LESSER(m->made, MEMO_ENTRIES); i++)
        if (m->entries[i].width == q->width && m->entries[i].lead == q->lead &&
            m->entries[i].availability == q->availability)
            return &m->entries[i];
    size_t at = m->made++ % MEMO_ENTRIES;
    if (at == m->capacity) {
        m->capacity = LESSER(2 * at + 2, MEMO_ENTRIES);
        m->entries = alloc_resize(m->entries, m->capacity, sizeof *m->entries);
    }
    struct memo_entry *e = &m->entries[at];
    *e = (struct memo_entry){.width = q->width, .lead = q->lead, .availability = q->availability};
    if (m->made == 1 && method->regularity)
        m->regularity = method->regularity(q);
    struct question whole = *q;
    whole.regularity = m->regularity;
    method->look(&whole, &e->outlook);
    return e;
}

void memo_free(struct memo *m)
{
    free(m->entries);
    free(m->with_absences);
    *m = (struct memo){0};
}
