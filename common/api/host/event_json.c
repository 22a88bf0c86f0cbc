#include "common/api/host/event_json.h"

#include <stdlib.h>
#include <string.h>

static json_t *json_value_of(const char *key, const char *text)
{
    static const char *const numbers[] = {"seq",     "groups", "hosts",    "serving", "bytes",
                                          "ks_loss", "delta",  "gateways", "height"};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        if (text_equal(key, numbers[i]))
            return json_figure(strtod(text, NULL));
    return json_string(text);
}

json_t *json_event(struct event_line line, const char *time)
{
    char *rest = line.text;
    json_t *o = json_pack("{s:s, s:s}", "time", time, "event", strsep(&rest, " "));
    for (char *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        json_object_set_new(o, key, json_value_of(key, value ? value : ""));
    }
    return o;
}
