#include "common/api/listing_json.h"

json_t *json_unreachable(const struct reply *r)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < r->last.n_unreachable; i++)
        json_array_append_new(sites, json_string(r->last.unreachable[i].text));
    return sites;
}

json_t *json_listing(const char *key, json_t *rows, const struct reply *r)
{
    return json_pack("{s:o, s:o}", key, rows, "unreachable", json_unreachable(r));
}
