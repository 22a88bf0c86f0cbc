/* The parsers of single values. What is shown of a value parses again, and never to more. */
#include <string.h>

#include "common/os/config/address.h"
#include "tests/fuzz/target.h"

static bool try_amount(const struct resource_info *r, const char *text)
{
    uint64_t amount, again;
    struct error err;
    if (r->parse(text, &amount, &err) < 0)
        return false;
    struct phrase shown = r->format(amount);
    promise(amount <= QUANTITY_MAX, "%s", text);
    promise(r->parse(shown.text, &again, &err) == 0, "%s", err.text);
    promise(again <= amount && again >= amount - amount / 100, "%s is shown as %s", text, shown.text);
    return true;
}

static bool try_duration(const char *text)
{
    int64_t ms, again;
    struct error err;
    if (parse_duration(text, &ms, &err) < 0)
        return false;
    promise(parse_duration(format_duration(ms).text, &again, &err) == 0, "%s", err.text);
    promise(again <= ms && 2 * again >= ms, "%s is shown as %s", text, format_duration(ms).text);
    return true;
}

static bool try_share(const char *text)
{
    double share, again;
    struct error err;
    if (parse_share(text, &share, &err) < 0)
        return false;
    promise(parse_share(format_share(share).text, &again, &err) == 0, "%s", err.text);
    promise(share >= 0 && share <= 1 && again == share, "%s", text);
    return true;
}

static bool try_address(const char *text)
{
    struct address address, again;
    struct error err;
    if (parse_gateway_address(text, &address, &err) < 0)
        return false;
    promise(parse_scheduler_address(address_format(&address).text, &again, &err) == 0, "%s", err.text);
    promise(text_equal(again.host, address.host) && again.port == address.port, "%s", text);
    return true;
}

static bool try_names(const char *text)
{
    struct identity who;
    struct label label;
    struct error err;
    bool is_uri = identity_from_uri(text, &who, &err) == 0, is_label = parse_label(text, &label, &err) == 0;
    promise(!is_uri || owner_check(identity_owner(&who).text, &err) == 0, "%s", err.text);
    promise(!is_label || text_equal(label.text, text), "%s", text);
    return is_uri || is_label;
}

static bool run(struct bytes input)
{
    char *text = input_text(input);
    bool accepted = try_duration(text);
    accepted |= try_share(text);
    accepted |= try_address(text);
    accepted |= try_names(text);
    EACH_RESOURCE (r)
        accepted |= try_amount(&resources[r], text);
    size_t length = strlen(text);
    text_make_plain(text);
    promise(text_is_plain(text) && strlen(text) == length, "%s", text);
    free(text);
    return accepted;
}

static void seed(seed_list *seeds)
{
    static const char *const texts[] = {
        "8",     "0.5",    "500m",       "16GiB",        "1.5Gi",
        "16 GB", "1Gbit",  "100Mbps",    "1d2h30m5s9ms", "0.95",
        "95%",   "gw:741", "[::1]:7420", "zone=ea",      "ogive://a/host/n1",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_quantities = {"quantities", run, seed, 30000};
