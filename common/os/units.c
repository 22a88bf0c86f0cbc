#include "common/os/units.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/os/decimal.h"

/* A lone "m" is left out, because it may mean thousandths, minutes or millions. */
static const struct {
    const char *spellings, *base;
    double scale;
    bool takes_prefix;
} units[] = {
    {" B byte bytes ", "bytes", 1, true},
    {" B/s Bs Bps ", "bytes/s", 1, true},
    {" b bit bits ", "bits", 1, true},
    {" b/s bit/s bps ", "bit/s", 1, true},
    {" /s ops ops/s req/s reqps rps io/s iops p/s pps c/s rd/s wr/s ", "per second", 1, true},
    {" W ", "watts", 1, true},
    {" Wh ", "watt-hours", 1, true},
    {" Hz ", "hertz", 1, true},
    {" % ", "%", 1, false},
    {" core cores ", "cores", 1, false},
    {" °C ", "°C", 1, false},
    {" °F ", "°F", 1, false},
    {" ns ", "seconds", 1e-9, false},
    {" µs μs us ", "seconds", 1e-6, false},
    {" ms ", "seconds", 1e-3, false},
    {" s sec secs second seconds ", "seconds", 1, false},
    {" min mins minute minutes ", "seconds", 60, false},
    {" h hour hours ", "seconds", 3600, false},
    {" d day days ", "seconds", 86400, false},
    {" week weeks ", "seconds", 604800, false},
    {" Mil ", "", 1e6, false},
    {" Bil ", "", 1e9, false},
    {" Tri ", "", 1e12, false},
};

/* Moves `text` past a prefix such as k or Mi, and returns its size, or 1. */
static double prefix_scan(const char **text)
{
    static const char prefixes[] = "KMGTP";
    const char *found = **text ? strchr(prefixes, **text == 'k' ? 'K' : **text) : NULL;
    if (!found)
        return 1;
    bool binary = (*text)[1] == 'i';
    *text += 1 + binary;
    return pow(binary ? 1024 : 1000, (double)(found - prefixes + 1));
}

static bool find_unit(const char *text, double prefix, struct unit_of_measure *out)
{
    struct phrase spaced = phrase_of(" %s ", text);
    for (size_t i = 0; i < LENGTH(units) && !strchr(text, ' '); i++) {
        if (strstr(units[i].spellings, spaced.text) && (prefix == 1 || units[i].takes_prefix)) {
            *out = (struct unit_of_measure){units[i].base, prefix * units[i].scale};
            return true;
        }
    }
    return false;
}

bool unit_scan(const char *text, struct unit_of_measure *out)
{
    for (size_t length; *text && (length = space_length(text));)
        text += length;
    *out = (struct unit_of_measure){"", 1};
    if (!*text || find_unit(text, 1, out))
        return true;
    double prefix = prefix_scan(&text);
    if (*text)
        return prefix > 1 && find_unit(text + (*text == ' '), prefix, out);
    /* 2K is a count, and 2Ki is bytes, as Kubernetes has it. */
    *out = (struct unit_of_measure){text[-1] == 'i' ? "bytes" : "", prefix};
    return true;
}
