#include "client/commands/job/sbatch.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/base/quantity.h"
#include "common/model/queueing.h"

struct directive {
    struct sbatch *to;
    const struct rule *rule;
    size_t line;
    char *value;
    struct error *err;
};

struct rule {
    const char *name;
    char letter;
    int (*take)(struct directive *d);
    const char *text; /* The option that it becomes, or why it cannot be honoured. */
    size_t number;    /* The offset of a struct sbatch_number. */
    bool is_flag;
};

PRINTF_LIKE(4) static int add(struct sbatch *s, script_items *to, size_t line, const char *format, ...)
{
    char text[8192];
    FORMAT_ARGUMENTS(text, format);
    VEC_PUSH(to, (struct script_item){arena_copy(s->arena, text, strlen(text) + 1), line});
    return 0;
}

#define OPTION(d, ...) add((d)->to, &(d)->to->options, (d)->line, __VA_ARGS__)

static int take_as_it_is(struct directive *d)
{
    return OPTION(d, "%s=%s", d->rule->text, d->value);
}

static int ignore(struct directive *d)
{
    return add(d->to, &d->to->ignored, d->line, "--%s is ignored: %s", d->rule->name, d->rule->text);
}

/* To go on without it would do other work than the script means, or at the wrong time. */
static int refuse(struct directive *d)
{
    return error_set(d->err, "Ogive cannot honour that: %s", d->rule->text);
}

static int keep_number(struct directive *d, uint64_t value)
{
    *(struct sbatch_number *)((char *)d->to + d->rule->number) = (struct sbatch_number){value, d->line};
    return 0;
}

/* Of a range of nodes, the least will do. */
static int take_count(struct directive *d)
{
    uint32_t count;
    if (d->rule->letter == 'N')
        d->value[strcspn(d->value, "-")] = '\0';
    return parse_count(d->value, &count, d->err) < 0 ? -1 : keep_number(d, count);
}

/* Slurm's units are binary, and a bare number is of mebibytes. */
static int take_size(struct directive *d)
{
    size_t digits = strspn(d->value, "0123456789");
    const char *unit = d->value + digits;
    uint64_t bytes;
    if (!digits || (unit[0] && (!strchr("KMGTkmgt", unit[0]) || (unit[1] && strcasecmp(unit + 1, "B") != 0))))
        return error_set(d->err, "'%s' is not a size such as 500, 500M or 2G", d->value);
    if (parse_bytes(phrase_of("%.*s%ci", (int)digits, d->value, unit[0] ? toupper(unit[0]) : 'M').text,
                    &bytes, d->err) < 0)
        return -1;
    if (!bytes && d->rule->text && text_equal(d->rule->text, "--disk"))
        return 0;
    if (!bytes)
        return error_set(d->err,
                         "0 means all of a node's memory, which no spare machine gives; write an amount");
    if (d->rule->text)
        OPTION(d, "%s=%" PRIu64 "B", d->rule->text, bytes);
    return d->rule->number ? keep_number(d, bytes) : 0;
}

/* Slurm's names for times of day, "now+90minutes", and the forms that --start has too. */
static int take_begin(struct directive *d)
{
    static const char *const named[][2] = {
        {"midnight", "00:00"}, {"elevenses", "11:00"}, {"noon", "12:00"}, {"fika", "15:00"},
        {"teatime", "16:00"},  {"tomorrow", "00:00"},  {"today", "now"}};
    static const char *const units[] = {"seconds", "minutes", "hours", "days", "weeks"};
    static const unsigned long seconds_in[] = {1, 60, 3600, 86400, 604800};
    for (size_t i = 0; i < LENGTH(named); i++)
        if (!strcasecmp(d->value, named[i][0]))
            return OPTION(d, "--start=%s", named[i][1]);
    if (strncasecmp(d->value, "now+", 4) != 0)
        return OPTION(d, "--start=%s", d->value);
    char *unit;
    unsigned long count = strtoul(d->value + 4, &unit, 10);
    for (size_t i = 0; unit != d->value + 4 && count <= INT32_MAX && i < LENGTH(units); i++)
        if (!strncasecmp(unit, units[i], strlen(unit)))
            return OPTION(d, "--start=+%lus", count * seconds_in[i]);
    return error_set(d->err, "'%s' is not a time such as now+90minutes", d->value);
}

/* MINUTES, MINUTES:SECONDS or HOURS:MINUTES:SECONDS; or DAYS-HOURS, with or without minutes and seconds. */
static int take_time(struct directive *d)
{
    if (!strcasecmp(d->value, "unlimited") || !strcasecmp(d->value, "infinite") || text_equal(d->value, "-1"))
        return 0;
    static const uint64_t seconds_in[] = {86400, 3600, 60, 1};
    size_t colons = 0;
    for (const char *at = d->value; *at; at++)
        colons += *at == ':';
    size_t unit = strchr(d->value, '-') ? 0 : colons == 2 ? 1 : 2;
    uint64_t seconds = 0;
    SCOPED_FREE char *copy = alloc_string(d->value);
    for (char *rest = copy; rest; unit++) {
        uint32_t part;
        if (unit == LENGTH(seconds_in) || parse_whole(strsep(&rest, unit ? ":" : "-"), &part, d->err) < 0)
            return error_set(d->err, "'%s' is not a time such as 30, 4:00:00 or 2-12", d->value);
        seconds += part * seconds_in[unit];
    }
    return seconds ? OPTION(d, "--for=%" PRIu64 "m", (seconds + 59) / 60) : 0;
}

/* To Slurm one number is an index, and to Ogive a count. */
static int take_array(struct directive *d)
{
    int digits = (int)strspn(d->value, "0123456789");
    if (digits && strchr("%", d->value[digits]))
        return OPTION(d, "--array=%.*s-%s", digits, d->value, d->value);
    return take_as_it_is(d);
}

static int take_dependencies(struct directive *d)
{
    for (char *rest = d->value, *each; (each = strsep(&rest, ","));) {
        const char *kind = strsep(&each, ":");
        if (!each || strchr(each, '?') || (!text_equal(kind, "afterok") && !text_equal(kind, "afterany")))
            return refuse(d);
        for (const char *id; (id = strsep(&each, ":"));)
            OPTION(d, "%s=%s", text_equal(kind, "afterok") ? "--after" : "--after-any", id);
    }
    return 0;
}

/* [TYPE:]COUNT, or a TYPE alone. */
static int take_gpus(struct directive *d)
{
    char *count = d->value;
    const char *type = count[strspn(count, "0123456789")] ? strsep(&count, ":") : NULL;
    if (type)
        OPTION(d, "--label=gpu_type=%s", type);
    return OPTION(d, "--gpu=%s", count && count[0] ? count : "1");
}

static int take_gres(struct directive *d)
{
    if (text_equal(d->value, "none"))
        return 0;
    if (strchr(d->value, ',') || !text_equal(strsep(&d->value, ":"), "gpu"))
        return refuse(d);
    return d->value ? take_gpus(d) : OPTION(d, "--gpu=1");
}

static int take_node(struct directive *d)
{
    return strpbrk(d->value, ",[/") ? refuse(d) : OPTION(d, "--label=host=%s", d->value);
}

static int take_nice(struct directive *d)
{
    uint32_t size;
    if (parse_whole(d->value + (d->value[0] == '-'), &size, d->err) < 0)
        return -1;
    return OPTION(d, "--priority=%s%u", d->value[0] == '-' ? "" : "-", LESSER(size, (uint32_t)PRIORITY_MAX));
}

static int take_variables(struct directive *d)
{
    for (char *rest = d->value, *each; (each = strsep(&rest, ","));)
        if (!strcasecmp(each, "ALL"))
            add(d->to, &d->to->ignored, d->line,
                "--export=ALL is ignored: name the variables to send, or use --env");
        else if (strcasecmp(each, "NONE") != 0 && strcasecmp(each, "NIL") != 0)
            OPTION(d, "--env=%s", each);
    return 0;
}

static int take_nothing(struct directive *d)
{
    (void)d;
    return 0;
}

#define NUMBER(member) .number = offsetof(struct sbatch, member)
#define LOGS "'ogive logs' has the job's output"

static const struct rule rules[] = {
    {"array", 'a', take_array, .text = "--array"},
    {"chdir", 'D', take_as_it_is, .text = "--workdir"},
    {"cpus-per-task", 'c', take_count, NUMBER(cpus_per_task)},
    {"dependency", 'd', take_dependencies, .text = "it has only afterok and afterany, and all must hold"},
    {"export", 0, .take = take_variables},
    {"gpus", 'G', .take = take_gpus},
    {"gpus-per-node", 0, .take = take_gpus},
    {"gres", 0, take_gres, .text = "its only generic resource is gpu"},
    {"job-name", 'J', take_as_it_is, .text = "--name"},
    {"mem", 0, take_size, "--memory", NUMBER(memory)},
    {"mem-per-cpu", 0, take_size, NUMBER(memory_per_cpu)},
    {"nice", 0, .take = take_nice},
    {"nodelist", 'w', take_node, .text = "it can be tied to one host, or to those with a --label"},
    {"nodes", 'N', take_count, NUMBER(nodes)},
    {"ntasks", 'n', take_count, NUMBER(tasks)},
    {"ntasks-per-node", 0, take_count, NUMBER(tasks_per_node)},
    {"requeue", 0, take_nothing, .is_flag = true},
    {"time", 't', .take = take_time},
    {"begin", 'b', .take = take_begin},
    {"tmp", 0, take_size, .text = "--disk"},

    {"account", 'A', ignore, .text = "use counts against your own name"},
    {"comment", 0, ignore, .text = "a job has only a --name"},
    {"constraint", 'C', ignore, .text = "choose hosts with --label"},
    {"error", 'e', ignore, .text = LOGS},
    {"exclude", 'x', ignore, .text = "choose hosts with --label"},
    {"exclusive", 0, ignore, "a job shares its host with the owner", .is_flag = true},
    {"mail-type", 0, ignore, .text = "Ogive sends no mail; 'ogive wait' returns when the job ends"},
    {"mail-user", 0, ignore, .text = "Ogive sends no mail"},
    {"no-requeue", 0, ignore, "a job that is evicted starts again", .is_flag = true},
    {"output", 'o', ignore, .text = LOGS},
    {"partition", 'p', ignore, .text = "choose hosts with --site or --label"},
    {"qos", 'q', ignore, .text = "the queue goes by fair share and --priority"},
    {"signal", 0, ignore, .text = "a job gets TERM when it must stop"},

    {"gpus-per-task", 0, refuse, .text = "write --gpus for the whole job"},
    {"hold", 'H', refuse, "use --begin, or submit it later", .is_flag = true},
    {"input", 'i', refuse, .text = "redirect that file into ogive"},
    {"mem-per-gpu", 0, refuse, .text = "write --mem for the whole job"},
};

enum { FIRST_LONG = 256 };

static const struct rule *rule_of(int code)
{
    for (size_t i = 0; i < LENGTH(rules); i++)
        if (code == FIRST_LONG + (int)i || code == rules[i].letter)
            return &rules[i];
    return NULL;
}

/* Slurm reads them with getopt too, so they may be shortened and run together in the same ways. */
int sbatch_read_line(struct sbatch *s, size_t n_words, char **words, size_t line, struct error *err)
{
    struct option table[LENGTH(rules) + 1] = {0};
    char letters[2 * LENGTH(rules) + 3] = "+:", *letter = letters + 2;
    for (size_t i = 0; i < LENGTH(rules); i++) {
        table[i] = (struct option){rules[i].name, rules[i].is_flag ? optional_argument : required_argument,
                                   NULL, FIRST_LONG + (int)i};
        if (rules[i].letter)
            *letter++ = rules[i].letter;
        if (rules[i].letter && !rules[i].is_flag)
            *letter++ = ':';
    }
    optind = 0;
    for (int at = 1; at < (int)n_words; at = GREATER(optind, 1)) {
        int code = getopt_long((int)n_words, words, letters, table, NULL);
        struct directive d = {s, rule_of(code), line, NULL, err};
        if (code == ':')
            return error_set(err, "%s needs a value", words[at]);
        if (code == -1)
            return error_set(err, "'%s' is not an option", words[at]);
        if (!d.rule) {
            add(s, &s->ignored, line, "%s is ignored: Ogive has nothing like it", words[at]);
            /* What follows may be its value. */
            for (at++; at < (int)n_words && words[at][0] != '-';)
                at++;
            words += at - 1;
            n_words -= (size_t)at - 1;
            optind = 0;
            continue;
        }
        d.value = optarg ? arena_copy(s->arena, optarg, strlen(optarg) + 1) : NULL;
        if (d.rule->take(&d) < 0)
            return error_wrap(err, "--%s", d.rule->name);
    }
    return 0;
}

/* The script runs once, on one host, so that gets the cores of all its tasks. */
void sbatch_finish(struct sbatch *s, uint64_t cpus)
{
    struct sbatch_number tasks = s->tasks.value ? s->tasks : s->tasks_per_node, each = s->cpus_per_task;
    uint64_t asked = GREATER(tasks.value, 1) * GREATER(each.value, 1);
    if (tasks.value || each.value)
        add(s, &s->options, GREATER(tasks.line, each.line), "--cpu=%" PRIu64, asked);
    if (tasks.value)
        add(s, &s->options, tasks.line, "--env=SLURM_NTASKS=%" PRIu64, tasks.value);
    if (each.value)
        add(s, &s->options, each.line, "--env=SLURM_CPUS_PER_TASK=%" PRIu64,
            cpus ? GREATER(cpus / GREATER(tasks.value, 1), 1) : each.value);
    if (s->memory_per_cpu.value)
        add(s, &s->options, s->memory_per_cpu.line, "--memory=%.0fB",
            (double)s->memory_per_cpu.value * (double)(cpus ? cpus : asked));
}

void sbatch_free(struct sbatch *s)
{
    VEC_FREE(&s->options);
    VEC_FREE(&s->ignored);
}
