#include "common/api/job/options.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/model/indexes.h"
#include "common/os/clock.h"
#include "common/os/times.h"

static int parse_array(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    return job_parse_indexes(text, &o->job, &o->arena, err);
}

static int parse_priority(const char *text, void *out, struct error *err)
{
    uint32_t size;
    if (parse_whole(text + (text[0] == '-' || text[0] == '+'), &size, err) < 0 || size > PRIORITY_MAX)
        return error_set(err, "'%s' is not a whole number from -%d to %d", text, PRIORITY_MAX, PRIORITY_MAX);
    *(int32_t *)out = text[0] == '-' ? -(int32_t)size : (int32_t)size;
    return 0;
}

static int parse_job_name(const char *text, void *out, struct error *err)
{
    if (!text[0] || strlen(text) >= JOB_NAME_SIZE || !text_is_plain(text))
        return error_set(err, "write one line of 1 to %d bytes", JOB_NAME_SIZE - 1);
    text_copy(out, JOB_NAME_SIZE, text);
    return 0;
}

/* Takes one id, or several with commas between them. */
static int add_dependencies(const char *text, struct job_options *o, bool any_ending, struct error *err)
{
    for (const char *at = text;; at += strcspn(at, ",") + 1) {
        struct dependency d = {.any_ending = any_ending};
        if (parse_name(phrase_of("%.*s", (int)strcspn(at, ","), at).text, d.id, err) < 0)
            return -1;
        VEC_PUSH(&o->after, d);
        if (!strchr(at, ','))
            return 0;
    }
}

static int add_after(const char *text, void *out, struct error *err)
{
    return add_dependencies(text, out, false, err);
}

static int add_after_any(const char *text, void *out, struct error *err)
{
    return add_dependencies(text, out, true, err);
}

static int parse_wait(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    o->wait_given = true;
    return parse_duration(text, &o->job.wait_ms, err);
}

/* The word points into `text`. */
static int parse_word(const char *text, void *out, struct error *err)
{
    (void)err;
    *(struct bytes *)out = (struct bytes){(const uint8_t *)text, strlen(text)};
    return 0;
}

int add_word(const char *text, void *out, struct error *err)
{
    struct bytes word;
    parse_word(text, &word, err);
    VEC_PUSH((word_list *)out, word);
    return 0;
}

/* Moves an allocated text into the options' arena. */
static struct bytes keep(struct job_options *o, char *text)
{
    struct bytes word = {arena_copy(&o->arena, text, strlen(text)), strlen(text)};
    free(text);
    return word;
}

static int add_variable(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (text[0] == '=' || !strchr(text, '='))
        return error_set(err, "'%s' is not like KEY=VALUE", text);
    VEC_PUSH(&o->environment, keep(o, alloc_string(text)));
    return 0;
}

/* On the command line, a bare KEY passes the user's own value on. */
static int add_own_variable(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (!text[0] || text[0] == '=')
        return error_set(err, "write KEY=VALUE, or KEY to pass your own on");
    if (strchr(text, '='))
        return add_variable(text, out, err);
    const char *own = getenv(text);
    if (!own)
        return error_set(err, "%s is not set here; write %s=VALUE", text, text);
    VEC_PUSH(&o->environment, keep(o, alloc_printf("%s=%s", text, own)));
    return 0;
}

static int parse_workdir(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (text[0] != '/')
        return error_set(err, "write a path on the host that starts with /");
    o->job.invocation.workdir = keep(o, alloc_string(text));
    return 0;
}

/* On the command line, a relative path starts at the present folder. */
static int parse_own_workdir(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    char here[PATH_MAX] = "";
    if (!text[0])
        return error_set(err, "the path is empty");
    if (text[0] != '/' && !getcwd(here, sizeof here))
        return error_set(err, "cannot tell which folder this is: %s", strerror(errno));
    o->job.invocation.workdir = keep(o, alloc_printf("%s%s%s", here, here[0] ? "/" : "", text));
    return 0;
}

struct phrase format_tree_name(const struct blob_ref *root)
{
    return phrase_of("%s-%" PRIu32, hash_format(&root->hash).text, root->size);
}

int parse_tree_name(const char *text, void *out, struct error *err)
{
    struct blob_ref *root = out;
    const char *dash = strchr(text, '-');
    if (!dash || !hash_parse(phrase_of("%.*s", (int)(dash - text), text).text, &root->hash) ||
        parse_whole(dash + 1, &root->size, err) < 0 || root->size > BLOB_MAX)
        return error_set(err, "write what /v1/upload answered");
    return 0;
}

static int add_pattern(const char *text, void *out, struct error *err)
{
    return text[0] ? add_word(text, out, err) : error_set(err, "the pattern is empty");
}

static int check_inside(const char *text, const char *example, struct error *err)
{
    SCOPED_FREE char *between = alloc_printf("/%s/", text);
    if (text[0] && text[0] != '/' && text[0] != '~' && !strstr(between, "/../"))
        return 0;
    return error_set(err, "'%s' is not in the job's folder, and only what is there is kept; write it like %s",
                     text, example);
}

/* One that could match nothing would have all results thrown away. */
static int add_output(const char *text, void *out, struct error *err)
{
    return check_inside(text, "out/*.csv", err) < 0 ? -1 : add_word(text, out, err);
}

static int parse_checkpoint(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (check_inside(text, "state.bin", err) < 0)
        return -1;
    o->job.invocation.files.checkpoint = keep(o, alloc_string(text));
    return 0;
}

int job_set_image(struct invocation *v, struct request *r, struct image image, struct arena *arena,
                  struct error *err)
{
    SCOPED_FREE char *name = alloc_printf("%s%s", image.prefix, image.place);
    v->image = (struct bytes){arena_copy(arena, name, strlen(name) + 1), strlen(name)};
    return image_check(v->image, &r->image, err);
}

static int parse_image(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    return job_set_image(&o->job.invocation, &o->job.request, image_of(text, false), &o->arena, err);
}

/* On the command line, a name that is a file here means that file. */
static int parse_own_image(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    struct stat facts;
    struct image image = image_of(text, stat(text, &facts) == 0 && S_ISREG(facts.st_mode));
    o->image_file = image.is_file ? image.place : NULL;
    if (image.is_file)
        image.place = SENT_IMAGE;
    return job_set_image(&o->job.invocation, &o->job.request, image, &o->arena, err);
}

/* With a folder of the host's, nothing is sent, so an image's path is one on the host too. */
static int keep_image_on_host(struct job_options *o, struct error *err)
{
    struct image image = image_of((const char *)o->job.invocation.image.data, true);
    char here[PATH_MAX] = "";
    if (o->image_file[0] != '/' && !getcwd(here, sizeof here))
        return error_set(err, "cannot tell which folder this is: %s", strerror(errno));
    SCOPED_FREE char *path = alloc_printf("%s%s%s", here, here[0] ? "/" : "", o->image_file);
    image.place = path;
    o->image_file = NULL;
    return job_set_image(&o->job.invocation, &o->job.request, image, &o->arena, err);
}

/* A row without an offset gives its parser the whole of the options. */
#define OPTION(member) .offset = offsetof(struct job_options, member)
#define SERVICE(member) .files = IN_SERVICE, .file_offset = offsetof(struct written_job, member)

// clang-format off
const struct user_field job_fields[] = {
    {JOB_COMMAND, "command", "COMMAND", NULL, add_word, OPTION(arguments), .shape = FIELD_WORDS,
     .help = "After --, with its arguments. No shell reads them"},
    {JOB_ARRAY, "array", "--array", "N|LIST", parse_array,
     .help = "N tasks, or those in a list like 1,3,5-9:2, each with its $OGIVE_ARRAY_INDEX. "
             "%4 at the end runs four at once"},
    {JOB_HANDLING, NULL, "--in", "PATH", add_word, OPTION(inputs), .shape = FIELD_WORDS,
     .help = "Sends a file or a folder to the job's folder. May be repeated"},
    {JOB_HANDLING, NULL, "--exclude", "PATTERN", add_pattern, OPTION(exclude), .shape = FIELD_WORDS,
     .help = "Leaves what it matches out of --in. May be repeated"},
    {JOB_HANDLING, "inputs", NULL, NULL, parse_tree_name, OPTION(job.invocation.files.inputs)},
    {JOB_HANDLING, "out", "--out", "PATTERN", add_output, OPTION(outputs), .shape = FIELD_WORDS,
     .help = "Keeps only these results, and run and batch fetch them. May be repeated"},
    {JOB_HANDLING, "checkpoint", "--checkpoint", "PATH", parse_checkpoint,
     .help = "A file or folder that is saved when Ogive stops the job, and that its next round finds"},
    {JOB_HANDLING, "checkpoint_every", "--checkpoint-every", "TIME", parse_period,
     OPTION(job.invocation.files.checkpoint_ms), .unit = "s", .help = "Also saves it this often while the job runs"},
    {JOB_HANDLING, "env", "--env", "KEY[=VALUE]", add_variable, .flag_parse = add_own_variable,
     .shape = FIELD_PAIRS, SERVICE(environment), .file_size = sizeof(struct bytes), .file_parse = parse_word,
     .help = "Sets a variable, or passes yours on. May be repeated"},
    {JOB_HANDLING, "workdir", "--workdir", "PATH", parse_workdir, .flag_parse = parse_own_workdir,
     SERVICE(invocation.workdir), .file_parse = parse_word,
     .help = "A folder on the host, in place of a scratch one. Nothing is then copied"},
    {JOB_HANDLING, "image", "--image", "REF|FILE", parse_image, .flag_parse = parse_own_image,
     SERVICE(invocation.image), .file_parse = parse_word,
     .help = "Runs it in a container: python:3.12, or a file from 'docker save' or 'apptainer build'"},
    {JOB_HANDLING, "retries", "--retries", "N", parse_whole, OPTION(job.retries), .fallback = "0",
     .help = "Times to start a task again that failed"},
    {JOB_HANDLING, "wait", "--wait", "TIME", parse_wait, .unit = "s",
     .help = "How long it may wait for room"},
    {JOB_HANDLING, "by", "--by", "TIME", parse_zoned_time, .flag_parse = parse_time, OPTION(by_wall_ms),
     .help = "Refuses it unless it is 95% sure to be done by then, like 08:00 or +6h. It needs the tasks' work"},
    {JOB_HANDLING, "name", "--name", "TEXT", parse_job_name, OPTION(job.queue.name),
     .help = "Shown beside its id"},
    {JOB_HANDLING, "priority", "--priority", "N", parse_priority, OPTION(job.queue.priority), .fallback = "0",
     .help = "Of your own waiting jobs, the higher starts first"},
    {JOB_HANDLING, "after", "--after", "ID", add_after, .shape = FIELD_WORDS,
     .help = "Starts once that job of yours has succeeded. May be repeated"},
    {JOB_HANDLING, "after_any", "--after-any", "ID", add_after_any, .shape = FIELD_WORDS,
     .help = "Starts once that job has ended, however it did. May be repeated"},
    {JOB_HANDLING, "idempotent", "--idempotent", NULL, parse_bool, OPTION(job.queue.idempotent),
     .help = "It may run twice at once, so it starts again soon after its host goes silent"},
    {JOB_HANDLING, "id", "--id", "KEY", parse_name, OPTION(job.id),
     .help = "Names it, so that asking again makes no second job"},
    {0},
};
// clang-format on

/* A command that is typed serves where the file has none. */
static int take_commands(struct job_options *o, struct error *err)
{
    const struct request *r = &o->job.request;
    struct command_line *commands = o->request.file.commands;
    bool used = false;
    for (size_t i = 0; i < GREATER(r->n_implementations, 1); i++) {
        if (commands[i].n_arguments)
            continue;
        if (!o->arguments.n && r->n_implementations)
            return error_set(err, "implementation %s has no command", r->implementations[i].name);
        if (!o->arguments.n)
            return error_set(err, "%s",
                             o->keyed ? "command is missing; write a list of words"
                                      : "COMMAND is missing; put it after --");
        commands[i] = (struct command_line){o->arguments.items, o->arguments.n};
        used = true;
    }
    if (o->arguments.n && !used)
        return error_set(err, "%s has its own command; leave out the one %s",
                         o->request.file.path ? o->request.file.path : "each implementation",
                         o->keyed ? "at the top" : "after --");
    struct invocation *v = &o->job.invocation;
    v->arguments = commands[0].arguments;
    v->n_arguments = commands[0].n_arguments;
    v->commands = commands;
    v->n_commands = r->n_implementations;
    return 0;
}

/* Work without a deadline is for the queue, and no host's business. A promise rests on leased CPU. */
static void take_work(struct job_options *o)
{
    struct request *r = &o->request.request;
    if (!r->timing.deadline_ms && r->timing.work_ms) {
        o->job.queue.work_ms = r->timing.work_ms;
        r->timing.work_ms = 0;
    }
    if (o->by_wall_ms && !o->request.amounts[RESOURCE_CPU].given && !o->request.file.path)
        r->demand.amounts.of[RESOURCE_CPU] = GREATER(r->demand.amounts.of[RESOURCE_CPU], 1000);
    o->job.queue.by_ms = job_options_by_ms(o);
}

int64_t job_options_by_ms(const struct job_options *o)
{
    return o->by_wall_ms ? GREATER(o->by_wall_ms - clock_wall_ms(), 1) : 0;
}

int job_options_check(struct job_options *o, uint64_t random, struct error *err)
{
    struct request *r = &o->request.request;
    if (o->request.amounts[RESOURCE_MEMORY].given && !r->demand.amounts.of[RESOURCE_MEMORY])
        return error_set(err, "a job needs some memory; leave --memory out to get %s",
                         format_bytes(JOB_DEFAULT_MEMORY).text);
    take_work(o);
    if (request_options_check(&o->request, err) < 0)
        return -1;
    o->query =
        (struct query){.op = OP_SUBMIT, .submit.job = &o->job, .ticket = &o->ticket, .fresh = !o->job.id[0]};
    if (o->query.fresh)
        TEXT_COPY(o->job.id, phrase_of("%016" PRIx64, random).text);
    TEXT_COPY(o->ticket.id, o->job.id);
    TEXT_COPY(o->query.site, o->request.query.site);
    if (o->image_file && o->job.invocation.workdir.size && keep_image_on_host(o, err) < 0)
        return -1;
    r->image = o->job.request.image;
    o->job.request = *r;
    o->job.queue.after = o->after.items;
    o->job.queue.n_after = o->after.n;
    o->job.queue.must_be_possible = !o->wait_given;
    if (r->timing.deadline_ms)
        o->job.wait_ms = LESSER(o->job.wait_ms, r->timing.deadline_ms);
    struct invocation *v = &o->job.invocation;
    v->environment = o->environment.items;
    v->n_environment = o->environment.n;
    v->files.outputs = o->outputs.items;
    v->files.n_outputs = o->outputs.n;
    return take_commands(o, err) < 0 ? -1 : job_check(&o->job, err);
}

void job_options_free(struct job_options *o)
{
    request_options_free(&o->request);
    VEC_FREE(&o->arguments);
    VEC_FREE(&o->environment);
    VEC_FREE(&o->inputs);
    VEC_FREE(&o->exclude);
    VEC_FREE(&o->outputs);
    VEC_FREE(&o->after);
    arena_free(&o->arena);
}
