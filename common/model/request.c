#include "common/model/request.h"

#include <math.h>
#include <string.h>

#include "common/base/rng.h"

int label_check(const char *text, struct error *err)
{
    size_t key = strcspn(text, "=");
    if (!text_is_plain(text))
        return error_set(err, "a label cannot hold control characters");
    if (!key || !text[key] || !text[key + 1])
        return error_set(err, "'%s' is not a label; write it like zone=east", text);
    if (strlen(text) >= sizeof(struct label))
        return error_set(err, "the label '%.20s...' is over %zu bytes", text, sizeof(struct label) - 1);
    if (strpbrk(text, " ,"))
        return error_set(err, "the label '%s' has a space or a comma; give each label by itself", text);
    return 0;
}

int parse_label(const char *text, void *out, struct error *err)
{
    if (label_check(text, err) < 0)
        return -1;
    TEXT_COPY(((struct label *)out)->text, text);
    return 0;
}

static int check_timing(const struct request *r, struct error *err)
{
    const struct timing *t = &r->timing;
    if (!t->deadline_ms)
        return t->work_ms || t->input_bytes || t->input_site[0]
                   ? error_set(err, "--work, --input-size and --input-from need a --deadline")
                   : 0;
    if (!t->work_ms || !r->demand.amounts.of[RESOURCE_CPU])
        return error_set(err, "a deadline needs --work, and some CPU to do it on");
    if (GREATER(t->deadline_ms, t->transfer_ms) > 3650 * DAY_MS)
        return error_set(err, "a deadline is at most ten years off");
    if (t->input_site[0] && !t->input_bytes)
        return error_set(err, "--input-from needs an --input-size");
    if (r->count != 1 || r->n_implementations)
        return error_set(
            err,
            "a task with a deadline has one host and one implementation; for several tasks, use --array");
    if (r->demand.duration_ms < t->deadline_ms || r->purpose == PURPOSE_OPEN_JOB)
        return error_set(err,
                         "the lease must last until the deadline; leave --for out, or make it %s or more",
                         format_duration(t->deadline_ms).text);
    return 0;
}

static int check_start(const struct request *r, struct error *err)
{
    if ((r->demand.lead_ms || r->demand.n_phases) && r->timing.deadline_ms)
        return error_set(err, "a task with a deadline is planned from now; leave out --start and phases");
    if (r->demand.n_phases && (r->purpose || r->n_implementations))
        return error_set(err, "phases are for a lease with one implementation; a job keeps its amounts");
    if (r->demand.lead_ms > LEAD_MAX_MS && !r->purpose)
        return error_set(err, "a lease starts within %s, not in %s", format_duration(LEAD_MAX_MS).text,
                         format_duration(r->demand.lead_ms).text);
    return 0;
}

int request_check(const struct request *r, struct error *err)
{
    if (r->count < 1 || r->count > COUNT_MAX)
        return error_set(err, "a request is for 1 to %d hosts, not %u", COUNT_MAX, r->count);
    if (check_start(r, err) < 0 || check_timing(r, err) < 0)
        return -1;
    for (size_t i = 0; i < r->n_implementations; i++)
        if (demand_check(&r->implementations[i].demand, err) < 0)
            return error_wrap(err, "implementation %s", r->implementations[i].name);
    return demand_check(&r->demand, err);
}

struct request request_implemented(const struct request *r, size_t which)
{
    struct request plain = *r;
    if (which >= r->n_implementations)
        return plain;
    plain.demand = r->implementations[which].demand;
    plain.demand.implementation = (uint32_t)which;
    plain.demand.lead_ms = r->demand.lead_ms;
    plain.demand.n_phases = 0;
    if (r->purpose == PURPOSE_OPEN_JOB)
        plain.demand.duration_ms = r->demand.duration_ms;
    plain.labels = r->implementations[which].labels;
    plain.n_labels = r->implementations[which].n_labels;
    plain.implementations = NULL;
    plain.n_implementations = 0;
    return plain;
}

static bool has_label(const char *wanted, const char *host, const struct label *labels, size_t n_labels)
{
    for (size_t i = 0; i < n_labels; i++)
        if (text_equal(labels[i].text, wanted))
            return true;
    return strncmp(wanted, "host=", 5) == 0 && text_equal(wanted + 5, host);
}

bool request_selects(const struct request *r, const char *host, const struct label *labels, size_t n_labels)
{
    for (size_t i = 0; i < r->n_avoid; i++)
        if (text_equal(r->avoid[i].host, host))
            return false;
    for (size_t i = 0; i < r->n_labels; i++)
        if (!has_label(r->labels[i].text, host, labels, n_labels))
            return false;
    return true;
}

static uint64_t hash_share(uint64_t seed, double share)
{
    return hash_number(seed, (uint64_t)llround(share * 1e6));
}

static uint64_t plain_digest(const struct request *r, const char *site)
{
    const struct demand *d = &r->demand;
    uint64_t hash = hash_share(hash_text(0, site), d->availability);
    EACH_RESOURCE (each)
        if (d->amounts.of[each])
            hash = hash_share(hash_number(hash_text(hash, resources[each].name), d->amounts.of[each]),
                              d->own_availability[each]);
    uint64_t labels = 0;
    for (size_t i = 0; i < r->n_labels; i++)
        labels += hash_text(0, r->labels[i].text);
    const uint64_t rest[] = {d->gpus, (uint64_t)d->duration_ms, r->count, r->proven, labels};
    for (size_t i = 0; i < LENGTH(rest); i++)
        hash = hash_number(hash, rest[i]);
    return hash;
}

uint64_t request_digest(const struct request *r, const char *site)
{
    uint64_t hash = plain_digest(r, site);
    const uint64_t timing[] = {(uint64_t)r->timing.deadline_ms, (uint64_t)r->timing.work_ms,
                               r->timing.input_bytes, hash_text(0, r->timing.input_site)};
    for (size_t i = 0; r->timing.deadline_ms && i < LENGTH(timing); i++)
        hash = hash_number(hash, timing[i]);
    for (size_t i = 0; i < r->n_implementations; i++) {
        struct request each = request_implemented(r, i);
        hash = hash_number(hash, plain_digest(&each, site));
    }
    for (size_t i = 0; i < r->demand.n_phases; i++) {
        hash = hash_number(hash, (uint64_t)r->demand.phases[i].duration_ms);
        EACH_RESOURCE (each)
            hash = hash_number(hash, r->demand.phases[i].amounts.of[each]);
    }
    hash = r->start_key ? hash_number(hash, r->start_key) : hash;
    return r->image ? hash_number(hash, r->image) : hash;
}
