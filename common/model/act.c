/* Puts a query and its answer into words, for the log of who did what. */
#include "common/model/query.h"

static const char *action_of(const struct query *q)
{
    static const char *const actions[OP_COUNT] = {
        [OP_LEASE] = "lease",
        [OP_COMMIT] = "lease",
        [OP_RENEW] = "renew",
        [OP_RELEASE] = "release",
        [OP_DRAIN] = "drain",
        [OP_UNDRAIN] = "undrain",
        [OP_FORGET] = "forget",
        [OP_SUBMIT] = "submit",
        [OP_CANCEL] = "cancel",
        [OP_APPLY] = "service-apply",
        [OP_SCALE] = "service-scale",
        [OP_DELETE] = "service-delete",
        [OP_TEMPLATE_ADD] = "catalog-add",
        [OP_TEMPLATE_REMOVE] = "catalog-remove",
    };
    if (q->op == OP_COMMIT && q->ticket && q->ticket->term)
        return "renew";
    return q->steps ? NULL : actions[q->op];
}

static void name_subject(const struct query *q, const struct identity *user, struct buf *out)
{
    if (q->ticket && q->ticket->owner[0] && !text_equal(q->ticket->owner, identity_owner(user).text))
        buf_printf(out, "%s/", q->ticket->owner);
    if (q->ticket)
        buf_printf(out, "%s", q->ticket->id);
    else if (q->template)
        buf_printf(out, "%s", q->template->name);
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
    const struct demand *d = a->n_leases && q->op != OP_RELEASE ? &a->leases[0].demand
                             : q->job                           ? &q->job->request.demand
                             : q->request && q->op == OP_LEASE  ? &q->request->demand
                                                                : NULL;
    /* What is wrong with a job or a service may quote its command, variables or paths. */
    if (a->outcome == OUTCOME_INVALID && !a->obstacle && (q->job || q->spec))
        buf_printf(out, "it is not valid");
    else if (a->outcome != OUTCOME_DONE && a->outcome != OUTCOME_REFUSED)
        buf_printf(out, "%s", a->text);
    else if (d)
        demand_describe(d, out);
    else if (q->spec)
        describe_spec(q->spec, out);
    else if (q->rescaling)
        describe_rescaling(q->rescaling, out);
    else
        buf_printf(out, "%s", q->note);
    if (a->outcome == OUTCOME_DONE && a->n_places)
        buf_printf(out, "%son %s/%s%s", out->size ? ", " : "", a->places[0].site, a->places[0].host,
                   a->n_places > 1 ? phrase_of(" and %zu more", a->n_places - 1).text : "");
}

bool act_of(const struct query *q, const struct identity *user, const struct answer *a, struct act *out)
{
    static const char *const outcomes[OUTCOME_COUNT] = {"failed", "done", "refused", "invalid", "denied"};
    const char *action = action_of(q);
    if (!action || a->more)
        return false;
    *out = (struct act){.user = *user};
    TEXT_COPY(out->action, action);
    TEXT_COPY(out->outcome, outcomes[a->outcome]);
    struct buf text = {0};
    name_subject(q, user, &text);
    TEXT_COPY(out->subject, text.size ? text.data : "-");
    buf_truncate(&text, 0);
    give_detail(q, a, &text);
    TEXT_COPY(out->detail, buf_text(&text));
    buf_free(&text);
    return true;
}
