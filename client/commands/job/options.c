#include "client/commands/job/options.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/os/clock.h"

static struct bytes word_of(struct job_options *o, const struct buf *text)
{
    return (struct bytes){arena_copy(&o->arena, text->data, text->size), text->size};
}

static int add_argument(const char *text, void *out, struct error *err)
{
    (void)err;
    VEC_PUSH(&((struct job_options *)out)->arguments, (struct bytes){(const uint8_t *)text, strlen(text)});
    return 0;
}

static int add_variable(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    const char *own = strchr(text, '=') ? NULL : getenv(text);
    if (!text[0] || text[0] == '=')
        return error_set(err, "write KEY=VALUE, or KEY to pass your own on");
    if (!own && !strchr(text, '='))
        return error_set(err, "%s is not set here; write %s=VALUE", text, text);
    struct buf pair = {0};
    buf_printf(&pair, "%s%s%s", text, own ? "=" : "", own ? own : "");
    VEC_PUSH(&o->environment, word_of(o, &pair));
    buf_free(&pair);
    return 0;
}

static int parse_workdir(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    char here[PATH_MAX] = "";
    if (!text[0])
        return error_set(err, "the path is empty");
    if (text[0] != '/' && !getcwd(here, sizeof here))
        return error_set(err, "cannot tell which folder this is: %s", strerror(errno));
    struct buf path = {0};
    buf_printf(&path, "%s%s%s", here, here[0] ? "/" : "", text);
    o->job.invocation.workdir = word_of(o, &path);
    buf_free(&path);
    return 0;
}

int job_options_finish(struct job_options *o, struct client *c)
{
    struct error err;
    int status = request_options_fetch(&o->request, c);
    if (status != STATUS_DONE)
        return status;
    return job_options_check(o, random_seed(), &err) < 0 ? client_fail(c, STATUS_USAGE, "%s", err.text)
                                                         : STATUS_DONE;
}

void job_options_prepare(struct job_options *o, const char *wait)
{
    *o = (struct job_options){
        .command = {{"COMMAND", NULL, add_argument, o, "After --, with its arguments. No shell reads them",
                     .repeats = true}},
        .handling = {
            {"--env", "KEY[=VALUE]", add_variable, o, "Sets a variable, or passes yours on. May be repeated",
             .repeats = true},
            {"--workdir", "PATH", parse_workdir, o,
             .help = "A folder on the host, in place of a scratch one"},
            {"--retries", "N", parse_whole, &o->job.retries, "Times to start a task again that failed",
             .fallback = "0"},
            {"--wait", "TIME", parse_duration, &o->job.wait_ms, "How long it may wait for room",
             .fallback = wait},
            {"--id", "KEY", parse_name, o->job.id,
             .help = "Names it, so that asking again makes no second job"},
        }};
    request_options_prepare(&o->request, OP_SUBMIT);
}

bool job_options_parse(struct job_options *o, struct client *c, const struct usage *usage, const char *wait,
                       const struct option *more, int argc, char **argv, int *status)
{
    job_options_prepare(o, wait);
    const struct option options[] = {
        {.more = o->command},
        {.more = o->request.demand},
        {.more = o->request.selection},
        {.more = o->request.timing},
        {"--array", "N|A-B", parse_array, &o->job, .help = "As many tasks, told apart by $OGIVE_ARRAY_INDEX"},
        {.more = o->handling},
        {.more = more},
        {0},
    };
    return client_parse(c, usage, options, argc, argv, status) &&
           (*status = job_options_finish(o, c)) == STATUS_DONE;
}
