#include "common/wire/ops.h"

#include "common/wire/schema.h"
#include "ogive.pb-c.h"

static int check_submit(const void *query, struct error *err)
{
    return job_check(((const struct query *)query)->submit.job, err);
}

static int check_tend(const void *query, struct error *err)
{
    const struct job *job = ((const struct query *)query)->tend.job;
    return job ? job_check(job, err) : 0;
}

/* Each row gives a field of the Query message, and then the member that it fills. */
// clang-format off
#define T struct query
#define FIELDS(name, checker, ...)                                  \
    static const struct field name##_rows[] = {__VA_ARGS__};        \
    static const struct schema fields_##name = {                    \
        &pb__query__descriptor, name##_rows, LENGTH(name##_rows), .check = (checker)}

FIELDS(search, NULL,
       AS(want, search.want, u32, .limit = COUNT_MAX),
       NAMED(all, search.every_host, flag),
       NAMED(queued, search.queued, flag),
       NAMED(trims, search.trims, flag),
       AS(reserved, search.reserved, u64, .limit = UINT64_MAX));
FIELDS(leases, NULL,
       NAMED(all, leases.with_inactive, flag));
FIELDS(explain, NULL,
       ROWS_IN(without, explain, without, ticket, COUNT_MAX));
FIELDS(commit, NULL,
       ROWS_IN(members, commit, members, place, COUNT_MAX));
FIELDS(abort, NULL,
       NAMED(all, abort.lease_too, flag));
FIELDS(groups, NULL,
       NAMED(all, groups.with_groups, flag),
       NAMED(climbing, groups.climbing, flag));
FIELDS(drain, NULL,
       NAMED(note, drain.note, text),
       AS(starts_in_ms, drain.starts_in_ms, u64, .limit = TIME_MAX / 2),
       AS(deadline_in_ms, drain.deadline_in_ms, u64, .limit = TIME_MAX / 2));
FIELDS(submit, check_submit,
       MAYBE_IN(submit, job, job, .required = true),
       MAYBE_IN(submit, steps, step_page, .required = false));
FIELDS(jobs, NULL,
       NAMED(all, jobs.everyones, flag),
       MAYBE_IN(jobs, flow, flow, .required = false),
       AS(wait_ms, jobs.wait_ms, u64, .limit = LONGEST_POLL_MS),
       AS(seen, jobs.seen, u64, .limit = UINT64_MAX));
FIELDS(cpu_use, NULL,
       NAMED(all, cpu_use.everyones, flag),
       AS(first_day, cpu_use.first_day, u32, .limit = INT32_MAX),
       AS(last_day, cpu_use.last_day, u32, .limit = INT32_MAX),
       AS(by, cpu_use.by, enum, .limit = USE_BY_COUNT));
FIELDS(usable, NULL,
       AS(scheduler, usable.scheduler, u64, .limit = UINT64_MAX),
       AS(run_ms, usable.run_ms, u64, .limit = TIME_MAX));
FIELDS(cancel, NULL,
       AS(signal, cancel.signal, u32, .limit = SIGNAL_MAX));
FIELDS(requeue, NULL,
       NAMED(all, requeue.failed, flag));
FIELDS(reserve, NULL,
       MAYBE_IN(reserve, reservation, reservation, .required = true));
FIELDS(await, NULL,
       AS(wait_ms, await.wait_ms, u64, .limit = LONGEST_POLL_MS));
FIELDS(stream, NULL,
       MAYBE_IN(stream, run, run, .required = true),
       MAYBE_IN(stream, flow, flow, .required = true),
       AS(wait_ms, stream.wait_ms, u64, .limit = LONGEST_POLL_MS));
FIELDS(tend, check_tend,
       ROWS_IN(members, tend, members, place, COUNT_MAX),
       MAYBE_IN(tend, job, job, .required = false),
       MAYBE_IN(tend, run, run, .required = true),
       AS(signal, tend.signal, u32, .limit = SIGNAL_MAX),
       AS(stop, tend.stop, enum, .limit = CAUSE_COUNT),
       AS(until_age_ms, tend.until_age_ms, u64, .limit = TIME_MAX),
       AS(wait_ms, tend.wait_ms, u64, .limit = LONGEST_POLL_MS),
       AS(seen, tend.seen, u64, .limit = UINT64_MAX),
       AS(files, tend.files, message, .schema = &schema_tend_files, .sparse = true));
FIELDS(blob_find, NULL,
       NAMED(all, blobs.are_trees, flag),
       ROWS_IN(refs, blobs, refs, blob_ref, BLOB_REFS_MAX));
FIELDS(piece, NULL,
       MAYBE_IN(blobs, piece, piece, .required = true));
FIELDS(purge, NULL,
       NAMED(all, purge.uploads, flag),
       ROWS_IN(refs, purge, refs, blob_ref, BLOB_REFS_MAX));
FIELDS(link_hold, NULL,
       ROWS_IN(members, link_hold, members, place, COUNT_MAX),
       ROWS_IN(site_links, link_hold, site_links, site_link, SITE_LINKS_MAX));
FIELDS(services, NULL,
       NAMED(all, services.everyones, flag));
FIELDS(apply, NULL,
       MAYBE_IN(apply, spec, service_spec, .required = true));
FIELDS(scale, NULL,
       MAYBE_IN(scale, rescaling, rescaling, .required = true));
FIELDS(report, NULL,
       MAYBE_IN(report, load, service_load, .required = true));
FIELDS(catalog, NULL,
       MAYBE_IN(catalog, template, template, .required = false));
FIELDS(template, NULL,
       MAYBE_IN(catalog, template, template, .required = true));
FIELDS(activity, NULL,
       NAMED(note, activity.user, text),
       AS(seen, activity.below, u64, .limit = UINT64_MAX),
       AS(most, activity.most, u32, .limit = ACTS_KEPT));
#undef T
// clang-format on

/* Output is as private as a change. Others run a template's command as themselves, so only an admin may add
 * one. */
static const struct op_row rows[OP_COUNT] = {
    [OP_UNKNOWN] = {"unknown", ACCESS_NOBODY, SUBJECT_LEASE, 0, NULL, NULL},

    [OP_MATCH] = {"match", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_REQUEST, &fields_search, NULL},
    [OP_OFFER] = {"offer", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_REQUEST, &fields_search, NULL},
    [OP_BID] = {"bid", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_REQUEST, &fields_search, NULL},
    [OP_LEASE] = {"lease", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_REQUEST | NEEDS_TICKET, NULL, "lease"},
    [OP_RENEW] = {"renew", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_TICKET, NULL, "renew"},
    [OP_RELEASE] = {"release", ACCESS_OWNER_OR_ADMIN, SUBJECT_LEASE, NEEDS_TICKET, NULL, "release"},
    [OP_LEASES] = {"leases", ACCESS_ANYONE, SUBJECT_LEASE, 0, &fields_leases, NULL},
    [OP_HOLD] = {"hold", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_REQUEST | NEEDS_TICKET, &fields_search, NULL},
    [OP_COMMIT] = {"commit", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_TICKET | NEEDS_HOST, &fields_commit, "lease"},
    [OP_ABORT] = {"abort", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_TICKET | NEEDS_HOST, &fields_abort, NULL},
    [OP_RECALL] = {"recall", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_TICKET | NEEDS_HOST, NULL, NULL},
    [OP_RESIZE] = {"resize", ACCESS_OWNER, SUBJECT_LEASE, NEEDS_REQUEST | NEEDS_TICKET | NEEDS_HOST, NULL,
                   NULL},
    [OP_TRANSFER] = {"transfer", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_TICKET | NEEDS_HOST, NULL, NULL},
    [OP_CALENDAR] = {"calendar", ACCESS_ANYONE, SUBJECT_LEASE, NEEDS_REQUEST, NULL, NULL},
    [OP_AUDIT] = {"audit", ACCESS_ANYONE, SUBJECT_LEASE, 0, NULL, NULL},
    [OP_USAGE] = {"usage", ACCESS_ANYONE, SUBJECT_LEASE, 0, NULL, NULL},

    [OP_CPU_USE] = {"cpu_use", ACCESS_ANYONE, SUBJECT_HOST, 0, &fields_cpu_use, NULL},
    [OP_HOSTS] = {"hosts", ACCESS_ANYONE, SUBJECT_HOST, 0, NULL, NULL},
    [OP_GROUPS] = {"groups", ACCESS_ANYONE, SUBJECT_HOST, 0, &fields_groups, NULL},
    [OP_PING] = {"ping", ACCESS_ANYONE, SUBJECT_HOST, 0, NULL, NULL},
    [OP_STATUS] = {"status", ACCESS_ANYONE, SUBJECT_HOST, 0, NULL, NULL},
    [OP_WATCH] = {"watch", ACCESS_ANYONE, SUBJECT_HOST, 0, NULL, NULL},
    [OP_SYNC] = {"sync", ACCESS_ANYONE, SUBJECT_HOST, 0, NULL, NULL},
    [OP_ACTIVITY] = {"activity", ACCESS_ANYONE, SUBJECT_HOST, 0, &fields_activity, NULL},
    [OP_EXPLAIN] = {"explain", ACCESS_ANYONE, SUBJECT_HOST, NEEDS_REQUEST | NEEDS_HOST, &fields_explain,
                    NULL},
    [OP_EXPORT] = {"export", ACCESS_ANYONE, SUBJECT_HOST, NEEDS_HOST, NULL, NULL},
    [OP_DRAIN] = {"drain", ACCESS_ADMIN, SUBJECT_HOST, NEEDS_HOST, &fields_drain, "drain"},
    [OP_UNDRAIN] = {"undrain", ACCESS_ADMIN, SUBJECT_HOST, NEEDS_HOST, &fields_drain, "undrain"},
    [OP_FORGET] = {"forget", ACCESS_ADMIN, SUBJECT_HOST, NEEDS_HOST, NULL, "forget"},

    [OP_SUBMIT] = {"submit", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET, &fields_submit, "submit"},
    [OP_JOBS] = {"jobs", ACCESS_ANYONE, SUBJECT_JOB, 0, &fields_jobs, NULL},
    [OP_CANCEL] = {"cancel", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, &fields_cancel, "cancel"},
    [OP_READ] = {"read", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, &fields_stream, NULL},
    [OP_FEED] = {"feed", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET, &fields_stream, NULL},
    [OP_TEND] = {"tend", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET | NEEDS_HOST, &fields_tend, NULL},
    [OP_BLOB_FIND] = {"blob_find", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET, &fields_blob_find, NULL},
    [OP_BLOB_PUT] = {"blob_put", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET, &fields_piece, NULL},
    [OP_BLOB_GET] = {"blob_get", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, &fields_piece, NULL},
    [OP_PURGE] = {"purge", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, &fields_purge, "purge"},

    [OP_REQUEUE] = {"requeue", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, &fields_requeue, "requeue"},
    [OP_CANCEL_ALL] = {"cancel_all", ACCESS_OWNER_OR_ADMIN, SUBJECT_JOB, NEEDS_TICKET, NULL, "cancel-all"},
    [OP_SURVEY] = {"survey", ACCESS_ANYONE, SUBJECT_JOB, NEEDS_REQUEST, NULL, NULL},
    [OP_WHEN] = {"when", ACCESS_ANYONE, SUBJECT_JOB, NEEDS_REQUEST, &fields_reserve, NULL},
    [OP_RESERVE] = {"reserve", ACCESS_OWNER, SUBJECT_JOB, NEEDS_REQUEST | NEEDS_TICKET | NEEDS_HOST,
                    &fields_reserve, NULL},
    [OP_USABLE] = {"usable", ACCESS_OWNER, SUBJECT_JOB, NEEDS_REQUEST | NEEDS_TICKET, &fields_usable, NULL},
    [OP_ESTIMATE] = {"estimate", ACCESS_OWNER, SUBJECT_JOB, NEEDS_TICKET, &fields_submit, NULL},
    [OP_AWAIT] = {"await", ACCESS_OWNER, SUBJECT_JOB, NEEDS_REQUEST | NEEDS_TICKET, &fields_await, NULL},

    [OP_LINKS] = {"links", ACCESS_ANYONE, SUBJECT_LINK, 0, NULL, NULL},
    [OP_LINK_HOLD] = {"link_hold", ACCESS_OWNER, SUBJECT_LINK, NEEDS_REQUEST | NEEDS_TICKET,
                      &fields_link_hold, NULL},
    [OP_LINK_COMMIT] = {"link_commit", ACCESS_OWNER, SUBJECT_LINK, NEEDS_TICKET, NULL, NULL},
    [OP_LINK_ABORT] = {"link_abort", ACCESS_OWNER, SUBJECT_LINK, NEEDS_TICKET, NULL, NULL},

    [OP_SERVICES] = {"services", ACCESS_ANYONE, SUBJECT_SERVICE, 0, &fields_services, NULL},
    [OP_APPLY] = {"apply", ACCESS_OWNER, SUBJECT_SERVICE, NEEDS_TICKET, &fields_apply, "service-apply"},
    [OP_SCALE] = {"scale", ACCESS_OWNER_OR_ADMIN, SUBJECT_SERVICE, NEEDS_TICKET, &fields_scale,
                  "service-scale"},
    [OP_DELETE] = {"delete", ACCESS_OWNER_OR_ADMIN, SUBJECT_SERVICE, NEEDS_TICKET, NULL, "service-delete"},
    [OP_REPORT] = {"report", ACCESS_OWNER_OR_ADMIN, SUBJECT_SERVICE, NEEDS_TICKET, &fields_report, NULL},

    [OP_CATALOG] = {"catalog", ACCESS_ANYONE, SUBJECT_CATALOG, 0, &fields_catalog, NULL},
    [OP_TEMPLATE_ADD] = {"template_add", ACCESS_ADMIN, SUBJECT_CATALOG, 0, &fields_template, "catalog-add"},
    [OP_TEMPLATE_REMOVE] = {"template_remove", ACCESS_ADMIN, SUBJECT_CATALOG, 0, &fields_template,
                            "catalog-remove"},
};

const struct op_row *op_row(enum op op)
{
    return &rows[op < OP_COUNT && rows[op].name ? op : OP_UNKNOWN];
}

/* A bad field gets an answer, and so is not checked while the frame is decoded. */
static int check_fields(const struct schema *fields, const struct query *q, struct error *err)
{
    const char *missing = schema_missing(fields, q);
    if (missing)
        return error_set(err, "the query lacks its %s", missing);
    return fields->check ? fields->check(q, err) : 0;
}

int query_check(const struct query *q, struct error *err)
{
    const struct op_row *row = op_row(q->op);
    if (row == op_row(OP_UNKNOWN))
        return error_set(err, "version %s does not know this kind of query", OGIVE_VERSION);
    if (q->requires.unknown[0])
        return error_set(err, "version %s lacks the feature '%s'", OGIVE_VERSION, q->requires.unknown);
    if (row->needs & NEEDS_TICKET && !q->ticket)
        return error_set(err, "the query names no lease");
    if (row->needs & NEEDS_HOST && !q->host[0])
        return error_set(err, "the query names no host");
    if (q->cgroup[0] && cgroup_check(q->cgroup, err) < 0)
        return -1;
    if (row->fields && check_fields(row->fields, q, err) < 0)
        return -1;
    if (row->needs & NEEDS_REQUEST)
        return q->request ? request_check(q->request, err) : error_set(err, "the query has no request");
    return 0;
}

unsigned invocation_requirements(const struct invocation *v)
{
    return (job_files_are_named(&v->files) ? REQUIRES_FILES : 0U) | (v->image.size ? REQUIRES_IMAGES : 0U) |
           (v->terminal.rows ? REQUIRES_TERMINAL : 0U) | (v->slurm_variables ? REQUIRES_QUEUE : 0U);
}

static unsigned request_requirements(const struct request *r)
{
    return (r->timing.deadline_ms ? REQUIRES_DEADLINE : 0U) | (r->image ? REQUIRES_IMAGES : 0U) |
           (r->demand.lead_ms || r->demand.n_phases ? REQUIRES_LATER : 0U);
}

/* The first release takes stdin only from an attached client. */
static unsigned job_requirements(const struct job *j)
{
    return (j->queue.n_ranges || j->queue.n_after || j->queue.most_running ? REQUIRES_QUEUE : 0U) |
           (j->invocation.has_input && !j->invocation.attached ? REQUIRES_FILES : 0U) |
           (j->queue.by_ms ? REQUIRES_PROMISE : 0U);
}

void query_require(struct query *q)
{
    const struct job *job = q->op == OP_SUBMIT ? q->submit.job : NULL;
    const struct request *r = job ? &job->request : q->request;
    const struct invocation *v = job                                  ? &job->invocation
                                 : q->op == OP_APPLY && q->apply.spec ? &q->apply.spec->invocation
                                                                      : NULL;
    bool has_times = q->op == OP_DRAIN && (q->drain.starts_in_ms || q->drain.deadline_in_ms);
    q->requires.known |= (r ? request_requirements(r) : 0U) | (job ? job_requirements(job) : 0U) |
                         (v ? invocation_requirements(v) : 0U) | (has_times ? REQUIRES_DRAIN_TIMES : 0U);
}

int64_t query_wait_ms(const struct query *q)
{
    if (q->op == OP_READ || q->op == OP_FEED)
        return q->stream.wait_ms;
    if (q->op == OP_AWAIT)
        return q->await.wait_ms;
    if (q->op == OP_TEND)
        return q->tend.wait_ms;
    return q->op == OP_JOBS ? q->jobs.wait_ms : 0;
}
