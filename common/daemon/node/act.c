#include "common/daemon/node/act.h"

#include "common/wire/ops.h"

static const char *action_of(const struct query *q)
{
    if (q->op == OP_COMMIT && q->ticket && q->ticket->term)
        return "renew";
    return q->op == OP_SUBMIT && q->submit.steps ? NULL : op_row(q->op)->action;
}

static void name_subject(const struct query *q, const struct identity *user, struct buf *out)
{
    if (q->ticket && q->ticket->owner[0] && !text_equal(q->ticket->owner, identity_owner(user).text))
        buf_printf(out, "%s/", q->ticket->owner);
    if (q->ticket)
        buf_printf(out, "%s", q->ticket->id);
    else if (op_row(q->op)->subject == SUBJECT_CATALOG && q->catalog.template)
        buf_printf(out, "%s", q->catalog.template->name);
    else
        buf_printf(out, "%s%s%s", q->site, q->site[0] ? "/" : "", q->host);
}

static void describe_rescaling(const struct rescaling *r, struct buf *out)
{
    if (r->sets_min && r->sets_max && r->min_replicas == r->max_replicas)
        buf_printf(out, "%u replica%s", r->min_replicas, plural(r->min_replicas));
    else if (r->sets_min && r->sets_max)
        buf_printf(out, "%u to %u replicas", r->min_replicas, r->max_replicas);
    else if (r->sets_min || r->sets_max) {
        uint32_t bound = r->sets_min ? r->min_replicas : r->max_replicas;
        buf_printf(out, "at %s %u replica%s", r->sets_min ? "least" : "most", bound, plural(bound));
    }
    if (r->cpu)
        buf_printf(out, "%s of %s core%s", out->size ? "" : "replicas", format_cpu(r->cpu).text,
                   r->cpu == 1000 ? "" : "s");
}

static void describe_spec(const struct service_spec *s, struct buf *out)
{
    describe_rescaling(&(struct rescaling){true, true, s->min_replicas, s->max_replicas,
                                           s->request.demand.amounts.of[RESOURCE_CPU]},
                       out);
}

/* Never a command line, which may hold secrets. */
static void give_detail(const struct query *q, const struct answer *a, struct buf *out)
{
    const struct job *job = q->op == OP_SUBMIT ? q->submit.job : NULL;
    const struct service_spec *spec = q->op == OP_APPLY ? q->apply.spec : NULL;
    const struct demand *d = a->leases.n_rows && q->op != OP_RELEASE ? &a->leases.rows[0].demand
                             : job                                   ? &job->request.demand
                             : q->request && q->op == OP_LEASE       ? &q->request->demand
                                                                     : NULL;
    /* What is wrong with a job or a service may quote its command, variables or paths. */
    if (a->outcome == OUTCOME_INVALID && !a->obstacle && (job || spec))
        buf_printf(out, "it is not valid");
    else if (a->outcome != OUTCOME_DONE && a->outcome != OUTCOME_REFUSED)
        buf_printf(out, "%s", a->text);
    else if (d)
        demand_describe(d, out);
    else if (spec)
        describe_spec(spec, out);
    else if (q->op == OP_SCALE && q->scale.rescaling)
        describe_rescaling(q->scale.rescaling, out);
    else if (q->op == OP_DRAIN || q->op == OP_UNDRAIN)
        drain_describe(&q->drain, out);
    if (a->outcome == OUTCOME_DONE && a->placement.n_places)
        buf_printf(out, "%son %s/%s%s", out->size ? ", " : "", a->placement.places[0].site,
                   a->placement.places[0].host,
                   a->placement.n_places > 1 ? phrase_of(" and %zu more", a->placement.n_places - 1).text
                                             : "");
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {"failed", "done", "refused", "invalid", "denied"};
    return names[outcome];
}

bool act_of(const struct query *q, const struct identity *user, const struct answer *a, struct act *out)
{
    const char *action = action_of(q);
    if (!action || a->more)
        return false;
    *out = (struct act){.user = *user};
    TEXT_COPY(out->action, action);
    TEXT_COPY(out->outcome, outcome_name(a->outcome));
    SCOPED(buf_free) struct buf text = {0};
    name_subject(q, user, &text);
    TEXT_COPY(out->subject, text.size ? text.data : "-");
    buf_truncate(&text, 0);
    give_detail(q, a, &text);
    TEXT_COPY(out->detail, buf_text(&text));
    return true;
}
