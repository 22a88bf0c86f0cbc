#include "common/api/catalog/upkeep_json.h"

#include <string.h>

json_t *json_template(const struct template_row *t)
{
    json_t *o = json_pack("{s:s, s:s, s:s, s:s, s:o}", "name", t->name, "kind", template_kind_name(t->kind),
                          "description", t->description, "author", t->author, "changed",
                          json_time(t->changed_wall_ms));
    json_t *text = t->text.size ? json_stringn((const char *)t->text.data, t->text.size) : NULL;
    if (text)
        json_object_set_new(o, "text", text);
    return o;
}

json_t *json_catalog(const struct reply *r)
{
    return json_pack("{s:o}", "templates", JSON_OF_VEC(&r->templates, json_template));
}

json_t *json_catalog_changed(const char *name)
{
    return json_pack("{s:b, s:s}", "ok", true, "name", name);
}

bool account_is_personal(const struct account_row *a)
{
    return strchr(a->who, '@');
}

struct allowance account_allowance(const struct account_row *a, const char *resource)
{
    for (size_t i = 0; i < a->n_allowances; i++)
        if (text_equal(a->allowances[i].resource, resource))
            return a->allowances[i];
    return (struct allowance){0};
}

/* `r` is RESOURCE_COUNT for what is only counted. */
static void add_allowance(json_t *row, const struct account_row *account, const char *name, enum resource r)
{
    struct allowance a = account_allowance(account, name);
    const char *const parts[] = {"held", "idle", "quota"};
    const uint64_t amounts[] = {a.held, a.idle, a.limit};
    for (size_t i = 0; i < LENGTH(parts); i++) {
        bool unlimited = i == 2 && !a.limited;
        json_object_set_new(json_object_get(row, parts[i]), name,
                            unlimited            ? json_null()
                            : r < RESOURCE_COUNT ? json_amount(r, amounts[i])
                                                 : json_integer((json_int_t)amounts[i]));
    }
}

static json_t *json_storage(const struct storage_row *row)
{
    return json_pack("{s:s, s:s, s:s, s:I, s:I}", "site", row->scheduler.site, "scheduler",
                     row->scheduler.name, "who", row->owner, "bytes", (json_int_t)row->bytes, "quota",
                     (json_int_t)row->quota);
}

json_t *json_usage(const struct reply *r)
{
    json_t *rows = json_array();
    VEC_EACH (a, &r->accounts) {
        json_t *row = json_pack("{s:s, s:s, s:s, s:s, s:{}, s:{}, s:{}}", "site", a->gateway.site, "gateway",
                                a->gateway.name, "who", a->who, "kind",
                                account_is_personal(a) ? "user" : "site", "held", "idle", "quota");
        EACH_RESOURCE (each)
            add_allowance(row, a, resources[each].name, each);
        add_allowance(row, a, "gpus", RESOURCE_COUNT);
        add_allowance(row, a, "leases", RESOURCE_COUNT);
        json_array_append_new(rows, row);
    }
    json_t *listing = json_listing("usage", rows, r);
    json_object_set_new(listing, "storage", JSON_OF_VEC(&r->storage, json_storage));
    return listing;
}

json_t *json_activity(const struct reply *r)
{
    json_t *rows = json_array();
    VEC_EACH (a, &r->acts)
        json_array_append_new(rows, json_pack("{s:I, s:o, s:s, s:s, s:s, s:s, s:s, s:s}", "number",
                                              (json_int_t)a->number, "time", json_time(a->wall_ms), "user",
                                              identity_owner(&a->user).text, "role", role_name(a->user.role),
                                              "action", a->action, "subject", a->subject, "outcome",
                                              a->outcome, "detail", a->detail));
    return json_pack("{s:o}", "activity", rows);
}
