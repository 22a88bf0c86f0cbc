#include <time.h>

#include "client/commands/commands.h"
#include "client/commands/shared/request_options.h"
#include "common/api/lease/calendar.h"
#include "common/os/clock.h"

enum { DAY_HOURS = 24, DAYS_MAX = 9 };

/* The hours by the local clock. One that the clocks repeat shows its second time, and one they skip nothing.
 */
struct grid {
    const struct calendar_hour *cells[DAYS_MAX][DAY_HOURS];
    struct phrase days[DAYS_MAX];
    size_t n_days;
};

typedef uint64_t figure_fn(const struct calendar_hour *h);

static uint64_t cpu_of(const struct calendar_hour *h)
{
    return h->cpu;
}

static uint64_t hosts_of(const struct calendar_hour *h)
{
    return 1000 * (uint64_t)h->hosts;
}

static uint64_t booked_of(const struct calendar_hour *h)
{
    return h->booked_cpu;
}

static struct tm local_time(int64_t wall_ms)
{
    struct tm t;
    tzset();
    localtime_r(&(time_t){wall_ms / SECOND_MS}, &t);
    return t;
}

static struct grid grid_of(const struct query *q, const struct reply *r, int64_t asked_wall_ms)
{
    struct grid g = {0};
    for (size_t i = 0; i < r->hours.n; i++) {
        struct tm t = local_time(asked_wall_ms + calendar_lead_ms(&q->request->demand, i));
        struct phrase day;
        strftime(day.text, sizeof day.text, "%a %e", &t);
        if (g.n_days < DAYS_MAX && (!g.n_days || !text_equal(day.text, g.days[g.n_days - 1].text)))
            g.days[g.n_days++] = day;
        g.cells[g.n_days - 1][t.tm_hour] = &r->hours.items[i];
    }
    return g;
}

static uint64_t most_of(const struct reply *r, figure_fn *figure)
{
    uint64_t most = 0;
    VEC_EACH (h, &r->hours)
        most = GREATER(most, figure(h));
    return most;
}

static void print_map(const struct grid *g, figure_fn *figure, uint64_t most, enum colour colour)
{
    static const char *const shades[] = {" .", "\u2591\u2591", "\u2592\u2592", "\u2593\u2593",
                                         "\u2588\u2588"};
    printf("%8s", "");
    for (int hour = 0; hour < DAY_HOURS; hour += 3)
        printf("%02d    ", hour);
    puts("  LEAST    MOST");
    for (size_t day = 0; day < g->n_days; day++) {
        uint64_t low = UINT64_MAX, high = 0;
        printf("%-8s", g->days[day].text);
        for (size_t hour = 0; hour < DAY_HOURS; hour++) {
            const struct calendar_hour *h = g->cells[day][hour];
            uint64_t value = h ? figure(h) : 0;
            size_t shade = value ? 1 + (value - 1) * (LENGTH(shades) - 1) / most : 0;
            print_coloured(shade ? colour : COLOUR_FAINT, h ? shades[shade] : "  ");
            low = h ? LESSER(low, value) : low;
            high = GREATER(high, value);
        }
        printf(" %6.*f  %6.*f\n", low % 1000 && low < 100000, (double)low / 1000,
               high % 1000 && high < 100000, (double)high / 1000);
    }
}

static void print_calendar(const struct query *q, const struct reply *r, int64_t asked_wall_ms, bool by_hosts)
{
    struct grid g = grid_of(q, r, asked_wall_ms);
    const struct demand *d = &q->request->demand;
    SCOPED(buf_free) struct buf amounts = {0};
    demand_describe_amounts(d, &amounts);
    printf("%s%s, for %s of %s from the start of each hour:\n\n",
           by_hosts ? "Hosts that can promise " : "Cores that can be promised", by_hosts ? amounts.data : "",
           format_share(d->availability).text, format_duration(d->duration_ms).text);
    figure_fn *figure = by_hosts ? hosts_of : cpu_of;
    print_map(&g, figure, most_of(r, figure), COLOUR_GOOD);
    puts(most_of(r, booked_of) ? "\nCores that are booked:\n" : "\nNo cores are booked.");
    if (most_of(r, booked_of))
        print_map(&g, booked_of, most_of(r, booked_of), COLOUR_WARN);
    puts("\nEach shade is a quarter of the most, and a dot is none. 'ogive lease --start TIME' books.");
    if (r->count)
        printf("%u host%s estimated from the others of a large site.\n", r->count,
               r->count == 1 ? " is" : "s are");
    uint32_t silent = calendar_silent_hosts(r);
    if (silent)
        complain(STATUS_DONE, "%u host%s did not answer, and may add to this", silent, plural(silent));
}

int command_calendar(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive calendar",
        "Shows the coming week: the cores that can be promised from each hour on, and those that are "
        "booked.\n"
        "With amounts, it shows how many hosts would grant them.",
        "  ogive calendar\n  ogive calendar --cpu 8 --memory 16Gi --for 10h\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(request_options_free) struct request_options o;
    request_options_prepare(&o, OP_CALENDAR);
    const struct option options[] = {{.more = o.demand}, {.more = o.selection}, {0}};
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status) || (status = request_options_fetch(&o, &c)))
        return status;
    const struct demand *d = &o.request.demand;
    bool by_hosts = o.file.path || d->gpus != GPUS_UNSTATED || d->amounts.of[RESOURCE_CPU];
    int64_t now_ms = clock_wall_ms();
    struct tm t = local_time(now_ms);
    struct error err;
    if (calendar_check(&o, HOUR_MS - t.tm_min * MINUTE_MS - now_ms % MINUTE_MS, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    SCOPED(reply_free) struct reply r = {0};
    if ((status = client_ask(&c, o.query, &r)))
        return status;
    if (c.json) {
        json_print(json_calendar(&o.query, &r));
        return STATUS_DONE;
    }
    if (r.hours.n)
        print_calendar(&o.query, &r, now_ms, by_hosts);
    else
        puts("No site has answered.");
    if (r.last.text[0])
        complain(STATUS_DONE, "%s", r.last.text);
    warn_unreachable(&r);
    return STATUS_DONE;
}
