/* The calls of kube-scheduler's extender protocol. */
#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"

enum { TOP_SCORE = 10 };

/* A bind follows its filter within moments, unless the pod waits for a volume or the like. */
#define BIND_WAIT_MS SECOND_MS

static json_t *failure(const struct error *err)
{
    char text[sizeof err->text];
    TEXT_COPY(text, err->text);
    text_make_plain(text);
    return json_pack("{s:s}", "Error", text);
}

/* NULL if the call has none. */
static const json_t *nodes_of(const json_t *call, struct error *err)
{
    size_t i;
    const json_t *nodes = json_object_get(call, "NodeNames"), *node;
    bool all_names = json_is_array(nodes);
    json_array_foreach (nodes, i, node)
        all_names &= json_is_string(node);
    error_format(err, "the body has no NodeNames; set nodeCacheCapable: true");
    return all_names ? nodes : NULL;
}

/* Returns -1 for a pod that cannot be read. `out` is NULL for one that needs no lease. */
static int take_pod(struct extender *x, const json_t *object, struct known_pod **out, struct error *err)
{
    struct pod pod;
    int result = pod_read(object, &x->config.pods, &pod, err);
    *out = NULL;
    if (pod.exempt || (result == 0 && !pod_needs_lease(&pod)))
        return 0;
    if (result < 0)
        return -1;
    *out = known_note(&x->state->pods, object, &x->config.pods);
    (*out)->is_ours = true;
    return 0;
}

static int match(struct extender *x, const struct known_pod *k, struct error *err)
{
    reply_free(&x->matched);
    int result = extender_match(x, k, &x->matched, err);
    TEXT_COPY(x->matched_uid, result == 0 ? k->pod.uid : "");
    return result;
}

/* With no `matched`, every node passes. */
static json_t *sift(const struct extender *x, const json_t *nodes, const struct reply *matched,
                    struct error *why)
{
    SCOPED(map_free) struct map places = {0};
    for (size_t i = 0; matched && i < matched->places.n; i++)
        map_put(&places, matched->places.items[i].host, &matched->places.items[i]);
    json_t *passed = json_array(), *failed = json_object(), *node;
    size_t i;
    text_make_plain(why->text);
    json_array_foreach (nodes, i, node) {
        if (!matched || map_get(&places, host_of_node(&x->config.pods, json_string_value(node)).text))
            json_array_append(passed, node);
        else
            json_object_set_new(failed, json_string_value(node), json_string(why->text));
    }
    /* By its own sums these nodes have room, so kube-scheduler would find no victims on them. */
    return json_pack("{s:o, s:o}", "NodeNames", passed, "FailedAndUnresolvableNodes", failed);
}

/* kube-scheduler first offers a pod its nominated node alone, and after a refusal all nodes. */
static bool is_first_offer(struct known_pod *k, const json_t *nodes)
{
    k->tried_nominated = !k->tried_nominated && k->pod.nominated[0] && json_array_size(nodes) == 1;
    return k->tried_nominated;
}

/* The watch may be behind kube-scheduler, and no pod must be evicted for room that is free already. */
static int list_again(struct extender *x, const json_t *object, const char *node, struct error *err)
{
    const char *nominated = text_at(json_object_get(object, "status"), "nominatedNodeName");
    return nominated[0] && follow_list(x, nominated, err) < 0 ? -1 : follow_list(x, node, err);
}

/* Returns NULL when it has listed pods again, to be called again with `may_evict`. */
static json_t *filter(struct extender *x, const json_t *object, const json_t *nodes, bool may_evict)
{
    struct known_pod *k;
    struct error why = {""};
    follow_pods(x);
    if (take_pod(x, object, &k, &why) < 0)
        return sift(x, nodes, &(struct reply){0}, &why);
    if (!k)
        return sift(x, nodes, NULL, &why);
    if (match(x, k, &why) < 0)
        return failure(&why);
    json_auto_t *answer = sift(x, nodes, &x->matched, &why);
    if (json_array_size(json_object_get(answer, "NodeNames"))) {
        k->waits = k->tried_nominated = false;
        TEXT_COPY(x->state->binding_uid, k->pod.uid);
        x->state->binding_until_ms = clock_boot_ms() + BIND_WAIT_MS;
        return json_incref(answer);
    }
    waiting_add(k, &x->matched);
    if (!k->pod.may_preempt || (!may_evict && is_first_offer(k, nodes)))
        return json_incref(answer);
    SCOPED(preemption_free) struct preemption p = {0};
    struct error err;
    if (preempt_choose(x, k, nodes, &p, &err) < 0)
        return failure(&err);
    if (!p.node) {
        k->promised_until_ms = 0;
        return json_incref(answer);
    }
    if (p.victims.n && !may_evict)
        return list_again(x, object, p.node, &err) < 0 ? failure(&err) : NULL;
    if (preempt_carry_out(x, k, &p, &err) < 0)
        return failure(&err);
    error_prepend(&why, "until pods of lower priority have left %s", p.node);
    return sift(x, nodes, &x->matched, &why);
}

json_t *verb_filter(struct extender *x, json_t *call, unsigned *status, struct error *err)
{
    const json_t *nodes = nodes_of(call, err), *object = json_object_get(call, "Pod");
    *status = 400;
    json_t *answer = nodes ? filter(x, object, nodes, false) : NULL;
    return answer || !nodes ? answer : filter(x, object, nodes, true);
}

/* Scores fall evenly along the policy's order. Without one, all nodes get 0 and Kubernetes chooses alone. */
json_t *verb_prioritize(struct extender *x, json_t *call, unsigned *status, struct error *err)
{
    const json_t *nodes = nodes_of(call, err);
    *status = 400;
    if (!nodes)
        return NULL;
    struct known_pod *k;
    bool ordered = take_pod(x, json_object_get(call, "Pod"), &k, err) == 0 && k &&
                   (text_equal(k->pod.uid, x->matched_uid) || match(x, k, err) == 0);
    SCOPED(map_free) struct map offered = {0};
    json_t *scores = json_array(), *node;
    size_t i, fitting = 0, rank = 0;
    json_array_foreach (nodes, i, node) {
        json_t *row = json_pack("{s:O, s:i}", "Host", node, "Score", 0);
        json_array_append_new(scores, row);
        map_put(&offered, host_of_node(&x->config.pods, json_string_value(node)).text, row);
    }
    VEC_EACH (place, &x->matched.places)
        fitting += ordered && map_get(&offered, place->host);
    VEC_EACH (place, &x->matched.places) {
        json_t *row = map_get(&offered, place->host);
        if (row && fitting)
            json_object_set_new(row, "Score",
                                json_integer((json_int_t)(TOP_SCORE - TOP_SCORE * rank++ / fitting)));
    }
    return scores;
}

json_t *verb_preempt(struct extender *x, json_t *call, unsigned *status, struct error *err)
{
    json_t *proposed = json_object_get(call, "NodeNameToMetaVictims");
    *status = 400;
    if (!json_is_object(proposed)) {
        error_format(err, "the body has no NodeNameToMetaVictims; set nodeCacheCapable: true");
        return NULL;
    }
    *status = 503; /* This answer has no field for an error. */
    follow_pods(x);
    struct known_pod *k;
    json_t *kept = take_pod(x, json_object_get(call, "Pod"), &k, err) < 0 ? json_object()
                   : k ? preempt_review(x, k, proposed, err)
                       : json_incref(proposed);
    return kept ? json_pack("{s:o}", "NodeNameToMetaVictims", kept) : NULL;
}

/* The lease comes first. If the host refuses it, kube-scheduler starts again with the pod. */
static int bind_pod(struct extender *x, struct pod_name name, const char *node, struct error *err)
{
    json_auto_t *object = apiserver_pod(x->api, name, err);
    struct known_pod *k;
    if (!object || take_pod(x, object, &k, err) < 0)
        return -1;
    if (!k)
        return apiserver_bind(x->api, name, node, NULL, err) == BOUND_YES ? 0 : -1;
    if (!text_equal(k->pod.uid, name.uid) || k->pod.node[0])
        return error_set(err, "pod %s %s", k->pod.title.text,
                         text_equal(k->pod.uid, name.uid) ? "is bound already" : "has been replaced");
    char host[NAME_SIZE];
    if (parse_name(host_of_node(&x->config.pods, node).text, host, err) < 0)
        return -1;
    /* An earlier bind was in doubt, and has not bound it. */
    if (k->lease.id[0])
        extender_release(x, k->lease.id, err);
    k->lease = (struct held){0};
    if (extender_lease(x, k, host, err) < 0)
        return -1;
    enum bound outcome = apiserver_bind(x->api, name, node, k->lease.id, err);
    /* If this fails, or the outcome is in doubt, the next resync settles it. */
    if (outcome == BOUND_NO) {
        extender_release(x, k->lease.id, &(struct error){""});
        k->lease = (struct held){0};
    }
    if (outcome == BOUND_YES)
        log_line(LOG_LEVEL_INFO, "bound pod %s to %s, with lease %s", k->pod.title.text, node, k->lease.id);
    return outcome == BOUND_YES ? 0 : -1;
}

json_t *verb_bind(struct extender *x, json_t *call, unsigned *status, struct error *err)
{
    struct pod_name name;
    const char *node;
    *status = 400;
    if (json_unpack(call, "{s:s, s:s, s:s, s:s}", "PodNamespace", &name.namespace, "PodName", &name.name,
                    "PodUID", &name.uid, "Node", &node) < 0) {
        error_format(err, "the body needs PodNamespace, PodName, PodUID and Node");
        return NULL;
    }
    if (text_equal(name.uid, x->state->binding_uid))
        x->state->binding_until_ms = 0;
    return bind_pod(x, name, node, err) < 0 ? failure(err) : json_object();
}
