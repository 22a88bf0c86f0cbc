#include "client/commands/job/options.h"

#include <stdio.h>
#include <string.h>

#include "client/commands/job/script.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/tree/path.h"

int job_options_finish(struct job_options *o, struct client *c)
{
    struct error err;
    int status = request_options_fetch(&o->request, c);
    if (status != STATUS_DONE)
        return status;
    if (job_options_check(o, random_seed(), &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    /* It is no error, since a fast host may be done in time. */
    if (!o->by_wall_ms && job_check_time(&o->job, &err) < 0)
        complain(STATUS_DONE, "%s", err.text);
    return STATUS_DONE;
}

/* In `./train.py --out model`, the option may well be meant for the program. `end` is where any -- is. */
static void tell_late_option(const struct job_options *o, int argc, char **argv, int end)
{
    if (o->arguments.n <= less_or_zero((size_t)argc, (size_t)end + 1))
        return;
    const char *late = NULL;
    for (int i = end - 1; i > 0 && !text_equal(argv[i], (const char *)o->arguments.items[0].data); i--)
        if (strncmp(argv[i], "--", 2) == 0 && !text_equal(argv[i], "--json") &&
            !text_equal(argv[i], "--config"))
            late = argv[i];
    if (late)
        complain(STATUS_DONE,
                 "%.*s is taken as Ogive's option; to pass it to the command, put -- before the command",
                 (int)strcspn(late, "="), late);
}

/* A shell turns `--in *.csv -- ./sim` into words of which the second would become the command. */
int job_options_check_words(const struct job_options *o, struct client *c, int argc, char **argv)
{
    int end = 0;
    while (end < argc && !text_equal(argv[end], "--"))
        end++;
    for (int i = 3; i < end && end < argc && o->arguments.n; i++)
        if (option_names_files(argv[i - 2]) &&
            text_equal(argv[i], (const char *)o->arguments.items[0].data) && file_exists(argv[i]))
            return client_fail(
                c, STATUS_USAGE, "%s takes one %s, so %s would be run as the command; %s", argv[i - 2],
                text_equal(argv[i - 2], "--in") ? "path" : "pattern", path_show(argv[i]).text,
                text_equal(argv[i - 2], "--in") ? "repeat --in for each path, or name their folder"
                                                : "quote the pattern, or repeat the option");
    tell_late_option(o, argc, argv, end);
    return STATUS_DONE;
}

void job_options_prepare(struct job_options *o, const char *wait)
{
    *o = (struct job_options){0};
    fields_as_options(job_fields, JOB_COMMAND, HELP_JOB, o, o->command);
    fields_as_options(job_fields, JOB_HANDLING, HELP_JOB, o, o->handling);
    struct error ignored;
    parse_duration(wait, &o->job.wait_ms, &ignored);
    snprintf(o->wait_help, sizeof o->wait_help, "%s (default %s)", option_named(o->handling, "--wait")->help,
             wait);
    option_named(o->handling, "--wait")->help = o->wait_help;
    request_options_prepare(&o->request, OP_SUBMIT);
}

bool job_options_parse(struct job_options *o, struct client *c, const struct usage *usage, const char *wait,
                       const struct option *more, int argc, char **argv, int *status)
{
    job_options_prepare(o, wait);
    struct option array[FIELDS_MAX];
    fields_as_options(job_fields, JOB_ARRAY, HELP_JOB, o, array);
    const struct option options[] = {
        {.more = o->command},
        {.more = o->request.demand},
        {.more = o->request.selection},
        {.more = o->request.timing},
        {.more = array},
        {.more = o->handling},
        {.more = more},
        {0},
    };
    if (!client_parse(c, usage, options, argc, argv, status) ||
        (*status = job_options_check_words(o, c, argc, argv)))
        return false;
    struct error err;
    *status = script_read(o, options, argc, argv, &err) < 0 ? client_fail(c, STATUS_USAGE, "%s", err.text)
                                                            : job_options_finish(o, c);
    return *status == STATUS_DONE;
}
