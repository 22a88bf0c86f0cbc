#include "common/method/quote/quote.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/quote/grid.h"
#include "common/method/quote/memo.h"
#include "common/method/quote/window.h"

static const struct quote_method *const methods[] = {&calibrated_method, &histogram_method, &recipe_method};
const struct quote_method *const quote_default_method = &calibrated_method;

/* A forecast that is fitted anew for each availability may wobble. So quotes are made at these rungs only,
 * outward from the usual one, and each is bounded by the rung before it. */
static const double rungs[] = {0.1,   0.25, 0.5,   0.65, 0.75,  0.8,   0.85, 0.9,
                               0.925, 0.95, 0.975, 0.99, 0.995, 0.999, 1};
enum { USUAL_RUNG = 9 };

/* A pool's total is smooth, and it has no site to learn from, so its own errors say too little of the days on
 * which its hosts move together. */
#define POOL_RESERVE 0.1

struct quoter {
    const struct quote_method *method;
    struct memo memo[RESOURCE_COUNT];
};

int parse_quote_method(const char *text, void *out, struct error *err)
{
    for (size_t i = 0; i < LENGTH(methods); i++) {
        if (text_equal(methods[i]->name, text)) {
            *(const struct quote_method **)out = methods[i];
            return 0;
        }
    }
    return error_set(err, "'%s' is not a way of quoting; choose calibrated, histogram or recipe", text);
}

const char *quote_method_name(const struct quote_method *method)
{
    return method->name;
}

struct quoter *quoter_create(const struct quote_method *method)
{
    struct quoter *q = alloc_array(1, sizeof *q);
    q->method = method;
    return q;
}

void quoter_destroy(struct quoter *q)
{
    if (!q)
        return;
    EACH_RESOURCE (r)
        memo_free(&q->memo[r]);
    free(q);
}

/* Two days show whether the first one repeats; three windows are one to learn from and two to test on. */
int64_t quote_proof_ms(int64_t duration_ms)
{
    return GREATER(2 * DAY_MS, 3 * LESSER(duration_ms, NEVER / 3));
}

/* No forecast that far ahead can be tested until the lead has passed, and then it takes some tests. */
int64_t quote_later_proof_ms(int64_t lead_ms, int64_t duration_ms)
{
    return quote_proof_ms(duration_ms) + 2 * LESSER(lead_ms, HISTORY_MS);
}

static struct question question_of(struct quoter *q, const struct quote_host *host, enum resource r,
                                   int64_t lead_ms, int64_t duration_ms)
{
    struct series past = host->past[r];
    past.slot_s = GREATER(past.slot_s, 1); /* A resource without history may have a series of zeros. */
    int64_t slot_ms = past.slot_s * SECOND_MS;
    if (past.n)
        past = series_slice(past, past.end - HISTORY_MS / slot_ms, past.end);
    past = memo_follow(&q->memo[r], past, (double)host->size.of[r]);
    int64_t width = (LESSER(duration_ms, HISTORY_MS) + slot_ms - 1) / slot_ms;
    return (struct question){r,
                             past,
                             (double)host->size.of[r],
                             .width = GREATER(width, 1),
                             .lead = LESSER(lead_ms, HISTORY_MS) / slot_ms,
                             .change = host->change};
}

/* What is asked of one resource, once it has taken its part of the terms. */
struct part {
    double availability, risk;
};

static struct part whole_of(const struct quote_terms *terms, enum resource r)
{
    return (struct part){fmin(terms->availability[r], 1), fmin(fmax(1 - terms->confidence, 0), 1)};
}

static struct part part_of(const struct quote_method *method, const struct quote_terms *terms,
                           enum resource r)
{
    int asked = 0, together = 0;
    EACH_RESOURCE (other) {
        asked += terms->availability[other] > 0;
        together += terms->availability[other] > 0 && !terms->alone[other];
    }
    /* They may fall short in different slots, and break different promises. The worst of both at once is
     * rare, so each takes somewhat more than an equal part of the risk. */
    struct part part = whole_of(terms, r);
    if (method->joint && together > 1 && !terms->alone[r])
        part.availability = 1 - (1 - part.availability) / together;
    if (method->joint && asked > 1)
        part.risk /= 0.7 * asked;
    return part;
}

/* The availabilities at which a quote is worked out, in order. */
struct climb {
    size_t n;
    double availability[LENGTH(rungs)];
};

static struct climb climb_to(const struct quote_method *method, double availability)
{
    if (!method->ladder || availability == ON_AVERAGE)
        return (struct climb){1, {availability}};
    size_t goal = 0;
    while (goal + 1 < LENGTH(rungs) && rungs[goal] < availability - 1e-9)
        goal++;
    struct climb c = {1, {rungs[USUAL_RUNG]}};
    for (size_t at = USUAL_RUNG; at != goal;) {
        at = at < goal ? at + 1 : at - 1;
        c.availability[c.n++] = rungs[at];
    }
    return c;
}

static double margin_of(const struct quote_method *method, struct memo_entry *entry, enum resource r,
                        uint64_t site_edition, const struct error_table *site, struct prospect *p)
{
    for (const struct memo_margin *kept = entry->margins;
         site_edition && kept < entry->margins + MEMO_MARGINS; kept++)
        if (kept->site_edition == site_edition && kept->duration_ms == p->duration_ms &&
            kept->risk == p->risk)
            return kept->margin;
    if (method->errors_name)
        p->site = grid_errors(site, method->errors_name, r, p->duration_ms, entry->availability);
    memmove(entry->margins + 1, entry->margins, (MEMO_MARGINS - 1) * sizeof *entry->margins);
    entry->margins[0] =
        (struct memo_margin){site_edition, p->duration_ms, p->risk, method->margin(&entry->outlook, p)};
    return entry->margins[0].margin;
}

static uint64_t quote_resource(struct quoter *q, const struct quote_host *host,
                               const struct error_table *site, const struct quote_terms *terms,
                               enum resource r, struct part part, bool *proven)
{
    const struct quote_method *method = q->method;
    struct question question = question_of(q, host, r, terms->lead_ms, terms->duration_ms);
    /* Only a past that can tell lets a later quote be above what is free now. */
    uint64_t now = LESSER(host->now.of[r], host->size.of[r]), most = question.lead ? host->size.of[r] : now;
    struct prospect p = {
        .risk = part.risk,
        .size = question.size,
        .reserve = part.availability == ON_AVERAGE ? POOL_RESERVE : 0,
        .now = (double)now,
        .lead_ms = question.lead * question.past.slot_s * SECOND_MS,
        .duration_ms = terms->duration_ms,
        .seen_ms = (int64_t)q->memo[r].present * question.past.slot_s * SECOND_MS,
        .proof_ms = quote_later_proof_ms(terms->lead_ms, terms->duration_ms),
    };
    *proven = *proven && p.seen_ms >= p.proof_ms;
    if (!most)
        return 0;
    struct climb climb = climb_to(method, part.availability);
    double amount = NAN;
    for (size_t i = 0; i < climb.n; i++) {
        question.availability = climb.availability[i];
        struct memo_entry *entry = memo_entry(&q->memo[r], method, &question);
        if (method->margin)
            p.margin = margin_of(method, entry, r, host->site_edition, site, &p);
        else if (method->errors_name)
            p.site = grid_errors(site, method->errors_name, r, terms->duration_ms, question.availability);
        double next = method->amount(&entry->outlook, &p);
        amount = question.availability > climb.availability[0] ? fmin(amount, next) : fmax(amount, next);
    }
    return isnan(amount) ? now / 2 : LESSER(amount_from_slot(amount), most);
}

struct quote quoter_quote(struct quoter *q, const struct quote_host *host, const struct error_table *site,
                          const struct quote_terms *terms)
{
    struct quote quote = {.proven = true};
    EACH_RESOURCE (r) {
        if (terms->availability[r] <= 0)
            continue;
        struct part shared = part_of(q->method, terms, r), whole = whole_of(terms, r);
        uint64_t amount = quote.amounts.of[r] =
            quote_resource(q, host, site, terms, r, shared, &quote.proven);
        if (shared.risk != whole.risk || shared.availability != whole.availability)
            amount = quote_resource(q, host, site, terms, r, whole, &quote.proven);
        quote.stretched.of[r] = GREATER(amount, quote.amounts.of[r]);
    }
    return quote;
}

uint64_t quoter_mean(struct quoter *q, const struct quote_host *pool, enum resource r,
                     const struct quote_terms *terms)
{
    struct quote_host unbounded = *pool;
    bool proven = true;
    unbounded.now = pool->size;
    return quote_resource(q, &unbounded, NULL, terms, r, (struct part){ON_AVERAGE, whole_of(terms, r).risk},
                          &proven);
}

double quoter_expected_mean(struct quoter *q, const struct quote_host *pool, enum resource r,
                            const struct quote_terms *terms)
{
    struct question question = question_of(q, pool, r, terms->lead_ms, terms->duration_ms);
    question.availability = ON_AVERAGE;
    const struct outlook *o = &memo_entry(&q->memo[r], q->method, &question)->outlook;
    if (isnan(o->level))
        return series_at(question.past, question.past.end - 1);
    return o->like.trust > 0 ? o->level + o->like.trust * (o->like.level - o->level) : o->level;
}

struct amounts quote_limit(const struct quote *q, struct amounts held, struct amounts wanted)
{
    const struct amounts claims[] = {held, amounts_add(held, wanted)};
    struct amounts limit = q->amounts;
    for (size_t i = 0; i < LENGTH(claims); i++) {
        EACH_RESOURCE (r) {
            if (claims[i].of[r] > limit.of[r] && q->stretched.of[r] > limit.of[r]) {
                limit.of[r] = q->stretched.of[r];
                return limit;
            }
        }
    }
    return limit;
}

static bool cell_matters(const struct quote_method *method, enum resource r, size_t index,
                         const struct quote_terms *terms)
{
    if (terms->availability[r] <= 0)
        return false;
    const struct part parts[] = {part_of(method, terms, r), whole_of(terms, r)};
    for (size_t part = 0; part < LENGTH(parts); part++) {
        struct climb climb = climb_to(method, parts[part].availability);
        for (size_t i = 0; i < climb.n; i++)
            if (grid_share(index, terms->duration_ms, climb.availability[i]) > 0)
                return true;
    }
    return false;
}

static void add_cell(struct quoter *q, const struct quote_host *host, enum resource r, size_t index,
                     struct error_table *table)
{
    struct error_cell cell = grid_cell(r, index);
    struct question question = question_of(q, host, r, 0, cell.duration_s * SECOND_MS);
    question.availability = cell.availability;
    const struct outlook *outlook = &memo_entry(&q->memo[r], q->method, &question)->outlook;
    if (spread_total(&outlook->errors) <= 0)
        return;
    grid_count(&cell, &outlook->errors);
    table->cells = alloc_resize(table->cells, table->n_cells + 1, sizeof *table->cells);
    table->cells[table->n_cells++] = cell;
}

struct error_table quoter_errors_for(struct quoter *q, const struct quote_host *host,
                                     const struct quote_terms *terms, size_t n_terms)
{
    struct error_table table = {0};
    if (!q->method->errors_name)
        return table;
    TEXT_COPY(table.method, q->method->errors_name);
    EACH_RESOURCE (r) {
        for (size_t index = 0; host->size.of[r] && index < GRID_CELLS; index++) {
            bool wanted = !terms;
            for (size_t i = 0; !wanted && i < n_terms; i++)
                wanted = cell_matters(q->method, r, index, &terms[i]);
            if (wanted)
                add_cell(q, host, r, index, &table);
        }
    }
    return table;
}

struct error_table quoter_errors(struct quoter *q, const struct quote_host *host)
{
    return quoter_errors_for(q, host, NULL, 0);
}
