#include "cnagent/owner/server.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cnagent/core/overview.h"
#include "cnagent/owner/access.h"
#include "cnagent/owner/endpoint.h"
#include "common/api/json.h"
#include "common/os/clock.h"

enum { REQUEST_BYTES_MAX = 512, VISITS_MAX = 16, BACKLOG = 64, PATIENCE_MS = 5000, CHECK_MS = 10 };

/* One connection of someone who is allowed. */
struct visit {
    uv_pipe_t pipe;
    uv_write_t write;
    struct owner_server *server;
    LIST_ENTRY(visit) among_all;
    int64_t until_ms;
    uint64_t transaction; /* Unless 0, the answer waits until that has been stored. */
    char request[REQUEST_BYTES_MAX];
    size_t size;
    char *answer;
};

struct owner_server {
    uv_pipe_t listener;
    uv_timer_t timer; /* It runs while there are visits. */
    struct shell *shell;
    const struct owner_config *config;
    char *path;
    LIST_HEAD(, visit) visits;
    size_t n_visits;
};

static json_t *json_seconds_until(int64_t wall_ms)
{
    return wall_ms ? json_integer((GREATER(wall_ms - clock_wall_ms(), 0) + 500) / SECOND_MS) : json_null();
}

static json_t *json_job_here(const struct job_overview *j)
{
    const struct run *run = j->run;
    const char *state = j->stopping ? "stopping" : run->frozen ? "frozen" : stage_name(run->state);
    return json_pack("{s:s, s:I, s:s, s:s, s:s?, s:o, s:o, s:i, s:o}", "id", run->job, "index",
                     (json_int_t)run->index, "owner", run->ticket.owner, "state", state, "frozen",
                     yield_name(run->frozen), "cpu", json_amount(RESOURCE_CPU, j->used.of[RESOURCE_CPU]),
                     "memory", json_amount(RESOURCE_MEMORY, j->used.of[RESOURCE_MEMORY]), "gpus",
                     (int)gpu_count(run->place.gpu_mask), "age_seconds", json_seconds(j->age_ms));
}

static json_t *json_overview(const struct node *agent)
{
    struct overview o = overview_of(agent);
    json_t *out = json_pack(
        "{s:b, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:o}", "ok", true, "host",
        agent->settings.self.name, "paused", o.paused, "resumes_in", json_seconds_until(o.pause_ends_wall_ms),
        "closed", json_text_or_null(o.now.closed), "reason", json_text_or_null(o.now.note), "opens_in",
        json_seconds_until(o.now.opens_wall_ms), "closes_in", json_seconds_until(o.now.closes_wall_ms),
        "move_after", json_seconds(o.move_after_ms), "leases", (json_int_t)o.plain_leases, "jobs",
        JSON_OF_VEC(&o.jobs, json_job_here));
    VEC_FREE(&o.jobs);
    return out;
}

static void free_visit(uv_handle_t *handle)
{
    SCOPED_FREE struct visit *v = handle->data;
    free(v->answer);
}

static void hang_up(struct visit *v)
{
    if (uv_is_closing((uv_handle_t *)&v->pipe))
        return;
    LIST_REMOVE(v, among_all);
    v->server->n_visits--;
    uv_close((uv_handle_t *)&v->pipe, free_visit);
}

static void on_written(uv_write_t *write, int status)
{
    (void)status;
    hang_up(write->handle->data);
}

/* It releases the body. */
static void answer(struct visit *v, json_t *body)
{
    v->transaction = 0;
    v->until_ms = clock_boot_ms() + PATIENCE_MS;
    v->answer = json_dumps(body, JSON_STYLE);
    json_decref(body);
    uv_buf_t bytes = uv_buf_init(v->answer, v->answer ? (unsigned)strlen(v->answer) : 0);
    if (uv_write(&v->write, (uv_stream_t *)&v->pipe, &bytes, 1, on_written) < 0)
        hang_up(v);
}

/* A change is in force at once. The answer waits for the disk, so that no restart can undo what it says. */
static void answer_once_stored(struct visit *v, bool late)
{
    const struct node *agent = v->server->shell->node;
    bool stored = agent->journal.stored >= v->transaction;
    if (!stored && !late && !agent->store_failure.text[0])
        return;
    json_t *body = json_overview(agent);
    json_object_set_new(body, "stored", json_boolean(stored));
    answer(v, body);
}

static void on_timer(uv_timer_t *timer)
{
    struct owner_server *s = timer->data;
    for (struct visit *v = LIST_FIRST(&s->visits), *next; v; v = next) {
        next = LIST_NEXT(v, among_all);
        bool late = clock_boot_ms() >= v->until_ms;
        if (v->transaction)
            answer_once_stored(v, late);
        else if (late)
            hang_up(v);
    }
    if (!s->n_visits)
        uv_timer_stop(timer);
}

static void serve(struct visit *v)
{
    struct shell *sh = v->server->shell;
    json_auto_t *request = json_loadb(v->request, v->size, 0, NULL);
    const char *op = "", *by = "";
    json_int_t for_ms = 0;
    int moves = 0;
    bool sound = json_unpack(request, "{s:s, s:s, s:I, s:b}", "op", &op, "by", &by, "for_ms", &for_ms, "move",
                             &moves) == 0 &&
                 for_ms >= 0 && for_ms <= 3650 * DAY_MS;
    struct owner_command command = {.pauses = text_equal(op, "pause"), .for_ms = for_ms, .moves = moves};
    TEXT_COPY(command.by, by);
    text_make_plain(command.by);
    if (sound && text_equal(op, "jobs")) {
        answer(v, json_overview(sh->node));
    } else if (sound && (command.pauses || text_equal(op, "resume"))) {
        shell_step(sh, (struct event){.kind = EVENT_COMMAND, .input = &command});
        v->transaction = sh->node->journal.taken + (sh->node->journal.waiting.n > 0);
    } else {
        answer(v, json_failure("the agent does not know that request"));
    }
}

static void on_room(uv_handle_t *handle, size_t wanted, uv_buf_t *room)
{
    (void)wanted;
    struct visit *v = handle->data;
    *room = uv_buf_init(v->request + v->size, (unsigned)(sizeof v->request - v->size));
}

static void on_read(uv_stream_t *stream, ssize_t n, const uv_buf_t *room)
{
    (void)room;
    struct visit *v = stream->data;
    if (n >= 0)
        v->size += (size_t)n;
    else if (n == UV_EOF)
        serve(v);
    else
        hang_up(v);
}

/* Someone who is not allowed keeps no connection, and so cannot crowd the owner out. */
static void on_knock(uv_stream_t *listener, int status)
{
    struct owner_server *s = listener->data;
    if (status < 0)
        return;
    struct visit *v = alloc_array(1, sizeof *v);
    *v = (struct visit){.server = s, .until_ms = clock_boot_ms() + PATIENCE_MS};
    uv_pipe_init(listener->loop, &v->pipe, false);
    v->pipe.data = v;
    LIST_INSERT_HEAD(&s->visits, v, among_all);
    s->n_visits++;
    struct error err = {"the agent is busy; try again"};
    uv_os_fd_t fd;
    if (uv_accept(listener, (uv_stream_t *)&v->pipe) < 0 || uv_fileno((uv_handle_t *)&v->pipe, &fd) < 0) {
        hang_up(v);
    } else if (owner_access_check(s->config, fd, &err) < 0 || s->n_visits > VISITS_MAX) {
        answer(v, json_failure(err.text));
        hang_up(v);
    } else {
        uv_read_start((uv_stream_t *)&v->pipe, on_room, on_read);
        uv_timer_start(&s->timer, on_timer, CHECK_MS, CHECK_MS);
    }
}

struct owner_server *owner_server_start(struct shell *sh, const struct owner_config *config,
                                        const char *state_dir, struct error *err)
{
    SCOPED_FREE char *path = owner_socket_path(config->socket, state_dir);
    int fd = endpoint_listen(path);
    if (fd < 0) {
        error_format(err, "cannot make the socket %s: %s", path, strerror(errno));
        return NULL;
    }
    struct owner_server *s = alloc_array(1, sizeof *s);
    *s = (struct owner_server){.shell = sh, .config = config, .path = alloc_string(path)};
    uv_pipe_init(&sh->loop, &s->listener, false);
    uv_timer_init(&sh->loop, &s->timer);
    s->listener.data = s->timer.data = s;
    uv_pipe_open(&s->listener, fd);
    uv_listen((uv_stream_t *)&s->listener, BACKLOG, on_knock);
    return s;
}

void owner_server_configure(struct owner_server *s, const struct owner_config *config)
{
    if (s)
        s->config = config;
}

static void free_server(uv_handle_t *timer)
{
    SCOPED_FREE struct owner_server *s = timer->data;
    free(s->path);
}

static void close_timer(uv_handle_t *listener)
{
    uv_close((uv_handle_t *)&((struct owner_server *)listener->data)->timer, free_server);
}

void owner_server_stop(struct owner_server *s)
{
    if (!s)
        return;
    unlink(s->path);
    while (s->n_visits)
        hang_up(LIST_FIRST(&s->visits));
    uv_close((uv_handle_t *)&s->listener, close_timer);
}
