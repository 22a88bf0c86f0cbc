#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/catalog/upkeep_json.h"

static struct phrase format_count(uint64_t count)
{
    return phrase_of("%llu", (unsigned long long)count);
}

struct column {
    const char *resource, *heading;
    struct phrase (*format)(uint64_t amount);
    bool always;
};

static const struct column columns[] = {
    {"leases", ">LEASES", format_count, true},      {"cpu", ">CPU", format_cpu, true},
    {"memory", ">MEMORY", format_bytes, true},      {"disk", ">DISK", format_bytes, false},
    {"network", ">NETWORK", format_bitrate, false}, {"gpus", ">GPUS", format_count, false},
};

static bool is_shown(const struct column *column, const struct reply *r)
{
    VEC_EACH (row, &r->accounts) {
        struct allowance a = account_allowance(row, column->resource);
        if (a.held || a.limited)
            return true;
    }
    return column->always;
}

static void add_cell(struct table *t, const struct column *column, struct allowance a)
{
    table_add(t, "%s%s%s", column->format(a.held).text, a.limited ? " of " : "",
              a.limited ? column->format(a.limit).text : "");
    if (a.limited && (double)a.held >= 0.9 * (double)a.limit)
        table_colour(t, a.held >= a.limit ? COLOUR_BAD : COLOUR_WARN);
}

static void print_accounts(const struct reply *r)
{
    bool shown[LENGTH(columns)];
    SCOPED(buf_free) struct buf headings = {0};
    buf_printf(&headings, "GATEWAY WHO");
    for (size_t i = 0; i < LENGTH(columns); i++)
        if ((shown[i] = is_shown(&columns[i], r)))
            buf_printf(&headings, " %s", columns[i].heading);
    buf_printf(&headings, " >IDLE-CPU");
    struct table t = table_start(headings.data);
    VEC_EACH (row, &r->accounts) {
        table_add(&t, "%s/%s", row->gateway.site, row->gateway.name);
        table_add(&t, "%s%s", account_is_personal(row) ? "" : "all of ", row->who);
        for (size_t i = 0; i < LENGTH(columns); i++)
            if (shown[i])
                add_cell(&t, &columns[i], account_allowance(row, columns[i].resource));
        uint64_t idle = account_allowance(row, "cpu").idle;
        table_add(&t, "%s", idle ? format_cpu(idle).text : "-");
        table_colour(&t, idle ? COLOUR_WARN : COLOUR_NONE);
    }
    table_print(&t);
}

static void print_storage(const struct reply *r)
{
    static const struct column stored = {.format = format_bytes};
    struct table t = table_start("SCHEDULER WHO >STORED");
    VEC_EACH (row, &r->storage) {
        table_add(&t, "%s/%s", row->scheduler.site, row->scheduler.name);
        table_add(&t, "%s", row->owner);
        add_cell(&t, &stored, (struct allowance){.held = row->bytes, .limit = row->quota, .limited = true});
    }
    putchar('\n');
    table_print(&t);
}

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    if (c->json) {
        json_print(json_usage(r));
        return;
    }
    if (r->accounts.n)
        print_accounts(r);
    else
        puts("Nobody holds anything.");
    if (r->storage.n)
        print_storage(r);
    warn_unreachable(r);
}

int command_usage(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive usage",
        "Shows what each user, and each site's users together, hold at each site, beside their quotas;\n"
        "and how much of your storage quota your jobs' files and output take.",
        NULL};
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_USAGE};
    const struct option options[] = {
        {"--site", "SITE", parse_name, q.site, .help = "Only what is held at this site"}, {0}};
    client_take(&c, &usage, options, argc, argv);
    return client_run(&c, q, show);
}
