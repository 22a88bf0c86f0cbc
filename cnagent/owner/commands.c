#include "cnagent/owner/commands.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/owner/endpoint.h"
#include "cnagent/owner/settings.h"
#include "common/api/json.h"
#include "common/model/reasons.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/login.h"
#include "common/os/table.h"
#include "common/os/times.h"

#define DEFAULT_CONFIG "/etc/ogive/cnagent.yaml"

enum { PATIENCE_S = 20 };

struct local_request {
    const char *op, *config;
    bool json, moves;
    int64_t for_ms;
};

struct agent_paths {
    const char *state_dir, *socket;
};

/* The caller frees it. Someone who may not read the usual config gets the usual socket. */
static char *find_socket(const char *config, struct error *err)
{
    static const struct config_key keys[] = {
        {"state_dir", CONFIG_FIELD(struct agent_paths, state_dir), parse_path, AGENT_STATE_DIR, .help = ""},
        {"owner.socket", CONFIG_FIELD(struct agent_paths, socket), parse_path, .help = ""},
        {.name = CONFIG_ANY_OTHER},
        {0},
    };
    if (!config && access(DEFAULT_CONFIG, R_OK) < 0 && errno == EACCES)
        return owner_socket_path(NULL, AGENT_STATE_DIR);
    if (!config && !file_exists(DEFAULT_CONFIG)) {
        error_format(err, "there is no " DEFAULT_CONFIG "; name the agent's config with --config");
        return NULL;
    }
    struct agent_paths paths = {0};
    SCOPED(config_free) struct config file = {0};
    if (config_read(&file, config ? config : DEFAULT_CONFIG, keys, &paths, err) < 0)
        return NULL;
    return owner_socket_path(paths.socket, paths.state_dir);
}

/* Returns the answer, which may be a failure, or NULL. */
static json_t *ask_agent(const char *path, const struct local_request *r, struct error *err)
{
    SCOPED_FD int fd = endpoint_connect(path);
    if (fd < 0) {
        error_format(err, "cannot reach the agent at %s: %s", path,
                     errno == ENOENT || errno == ECONNREFUSED ? "it is not running" : strerror(errno));
        return NULL;
    }
    json_auto_t *request = json_pack("{s:s, s:s, s:I, s:b}", "op", r->op, "by", login_name().text, "for_ms",
                                     (json_int_t)r->for_ms, "move", r->moves);
    SCOPED_FREE char *text = json_dumps(request, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_S}, sizeof(struct timeval));
    send(fd, text, strlen(text), MSG_NOSIGNAL); /* A refusal may have come before it. */
    shutdown(fd, SHUT_WR);
    json_t *answer = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
    if (!answer)
        error_format(err, "the agent at %s gave no answer", path);
    return answer;
}

static const char *text_at(const json_t *o, const char *key)
{
    const char *text = json_string_value(json_object_get(o, key));
    return text ? text : "";
}

static double number_at(const json_t *o, const char *key)
{
    return json_number_value(json_object_get(o, key));
}

static struct phrase duration_at(const json_t *o, const char *key)
{
    return format_duration(llround(number_at(o, key)) * SECOND_MS);
}

/* " until 18:00", or "" if the answer has no such time. */
static struct phrase until(const json_t *answer, const char *key)
{
    int64_t now_ms = clock_wall_ms(), then_ms = now_ms + (llround(number_at(answer, key)) + 1) * SECOND_MS;
    return json_is_number(json_object_get(answer, key))
               ? phrase_of(" until %.40s", format_time(then_ms, now_ms).text)
               : phrase_of("%s", "");
}

static void print_state(const json_t *answer)
{
    const char *host = text_at(answer, "host"), *closed = text_at(answer, "closed"),
               *reason = text_at(answer, "reason");
    bool by_pause = text_equal(closed, yield_name(YIELD_PAUSED));
    if (json_is_true(json_object_get(answer, "paused")))
        printf("%s is paused%s%s%s.\n", host, by_pause ? " " : "", by_pause ? reason : "",
               until(answer, "resumes_in").text[0] ? until(answer, "resumes_in").text
                                                   : " until 'cnagent resume'");
    else if (closed[0])
        printf("%s takes no work%s: %s.\n", host, until(answer, "opens_in").text, reason_meaning(closed));
    else
        printf("%s takes work%s.\n", host, until(answer, "closes_in").text);
}

static void print_jobs(const json_t *jobs)
{
    struct table t = table_start("JOB >TASK OWNER STATE >CPU >MEMORY >GPUS >AGE");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        TABLE_ADD_TEXTS(&t, text_at(job, "id"), phrase_of("%.0f", number_at(job, "index")).text,
                        text_at(job, "owner"), text_at(job, "state"),
                        format_cpu((uint64_t)llround(1000 * number_at(job, "cpu"))).text,
                        format_bytes((uint64_t)number_at(job, "memory")).text,
                        phrase_of("%.0f", number_at(job, "gpus")).text, duration_at(job, "age_seconds").text);
    }
    table_print(&t);
}

static void print_answer(const struct local_request *r, const json_t *answer)
{
    const json_t *jobs = json_object_get(answer, "jobs");
    size_t n = json_array_size(jobs), leases = (size_t)number_at(answer, "leases");
    print_state(answer);
    if (text_equal(r->op, "jobs") && n)
        print_jobs(jobs);
    else if (text_equal(r->op, "jobs"))
        puts("No jobs are here.");
    else if (r->moves && n)
        printf("%zu job%s being moved to other machines.\n", n, n == 1 ? " is" : "s are");
    else if (text_equal(r->op, "pause") && n)
        printf("%zu job%s frozen. Jobs keep their memory until they are moved, after %s or more; --move does "
               "it now.\n",
               n, n == 1 ? " is" : "s are", duration_at(answer, "move_after").text);
    if (leases && !text_equal(r->op, "resume"))
        printf("%zu lease%s no job of Ogive's, so a pause does not stop what runs there.\n", leases,
               leases == 1 ? " has" : "s have");
}

static int fail(const struct local_request *r, int status, const char *text)
{
    if (r->json)
        json_print(json_failure(text));
    return complain(status, "%s", text);
}

static int run(struct local_request *r, const struct usage *usage, const struct option *own, int argc,
               char **argv)
{
    const struct option options[] = {
        {.more = own},
        {"--config", "FILE", parse_text, &r->config,
         .help = "The agent's config; by default " DEFAULT_CONFIG},
        {"--json", .out = &r->json, .help = "Print JSON"},
        {0},
    };
    args_take(usage, options, argc, argv);
    struct error err;
    SCOPED_FREE char *path = find_socket(r->config, &err);
    json_auto_t *answer = path ? ask_agent(path, r, &err) : NULL;
    if (!answer)
        return fail(r, path ? STATUS_FAILED : STATUS_USAGE, err.text);
    if (!json_is_true(json_object_get(answer, "ok")))
        return fail(r, STATUS_FAILED, text_at(answer, "error"));
    if (r->json)
        json_print(json_incref(answer));
    else
        print_answer(r, answer);
    if (json_is_false(json_object_get(answer, "stored")))
        complain(STATUS_DONE, "the agent could not store that yet, so a restart would undo it");
    return STATUS_DONE;
}

int command_pause(int argc, char **argv)
{
    static const struct usage usage = {"cnagent pause",
                                       "Takes this machine back: freezes its jobs, and has it take no more. "
                                       "If the pause lasts, they are moved.",
                                       "  cnagent pause --for 2h\n"};
    struct local_request r = {.op = "pause"};
    const struct option options[] = {
        {"--for", "DURATION", parse_period, &r.for_ms, .help = "Resume after this long"},
        {"--move", .out = &r.moves, .help = "Move the jobs now, to get their memory and GPUs back"},
        {0},
    };
    return run(&r, &usage, options, argc, argv);
}

int command_resume(int argc, char **argv)
{
    static const struct usage usage = {"cnagent resume", "Ends a pause, so that jobs go on.", NULL};
    return run(&(struct local_request){.op = "resume"}, &usage, (struct option[]){{0}}, argc, argv);
}

int command_jobs_here(int argc, char **argv)
{
    static const struct usage usage = {"cnagent jobs",
                                       "Shows whether this machine takes work, and the jobs on it.", NULL};
    return run(&(struct local_request){.op = "jobs"}, &usage, (struct option[]){{0}}, argc, argv);
}
