/* Each running replica has an ogive-job-check, which lives no longer than this agent. HTTP stays out of the
 * agent's own process, and the checker out of the replica's limits. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/state.h"

struct checker {
    uv_poll_t poll;
    int fd;
};

static void free_checker(uv_handle_t *handle)
{
    free(handle);
}

void checker_stop(struct followed *f)
{
    if (!f->checker)
        return;
    uv_close((uv_handle_t *)&f->checker->poll, free_checker);
    close(f->checker->fd);
    f->checker = NULL;
}

static void tell(const struct followed *f, struct check_result *check_result)
{
    struct run_news news = {.kind = NEWS_CHECKED, .check_result = check_result};
    TEXT_COPY(news.name, f->name);
    check_result->port = (uint32_t)f->status.port;
    f->runner->tell(f->runner->context, &news);
}

/* The checker has read what a replica wrote, so its result is not trusted. */
static void on_readable(uv_poll_t *poll, int trouble, int events)
{
    (void)trouble, (void)events;
    struct followed *f = poll->data;
    struct check_result c;
    ssize_t n = recv(f->checker->fd, &c, sizeof c, MSG_DONTWAIT | MSG_TRUNC);
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (n != sizeof c || c.fitness >= FITNESS_COUNT || c.scrape.n_bins > LATENCY_BINS_MAX ||
        c.scraped_ms < 0) {
        checker_stop(f);
        c = (struct check_result){.note = CHECK_PROGRAM " has ended",
                                  .scrape_note = CHECK_PROGRAM " has ended"};
    }
    c.note[sizeof c.note - 1] = c.scrape_note[sizeof c.scrape_note - 1] = '\0';
    tell(f, &c);
}

static int spawn_checker(const struct followed *f, int output)
{
    char *program = runner_program(f->runner->settings, CHECK_PROGRAM);
    char *folder = alloc_printf("%s/%s", f->runner->runs_dir, f->name);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t pid;
    int cause = posix_spawn(&pid, program, &files, NULL, (char *[]){program, folder, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    free(folder);
    free(program);
    return cause;
}

/* Returns an errno. */
static int start(struct followed *f)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return errno;
    struct checker *c = alloc_array(1, sizeof *c);
    int cause = spawn_checker(f, ends[1]);
    close(ends[1]);
    cause = cause ? cause : -uv_poll_init(f->runner->loop, &c->poll, ends[0]);
    if (cause) {
        close(ends[0]);
        free(c);
        return cause;
    }
    c->fd = ends[0];
    c->poll.data = f;
    f->checker = c;
    uv_poll_start(&c->poll, UV_READABLE, on_readable);
    return 0;
}

void checkers_start(struct runner *r)
{
    VEC(struct name) failed = {0};
    size_t cursor = 0;
    int cause = 0;
    r->checkers_due = false;
    for (struct followed *f; (f = map_next(&r->followed, &cursor));) {
        int result = f->status.port && f->told_started && !f->swept && !f->checker ? start(f) : 0;
        if (!result)
            continue;
        cause = result;
        VEC_PUSH(&failed, (struct name){""});
        TEXT_COPY(failed.items[failed.n - 1].text, f->name);
    }
    /* News may bring orders, which change the map. */
    VEC_EACH (name, &failed) {
        const struct followed *f = map_get(&r->followed, name->text);
        struct check_result c = {0};
        TEXT_COPY(c.note, phrase_of("its host cannot run " CHECK_PROGRAM ": %s", strerror(cause)).text);
        TEXT_COPY(c.scrape_note, c.note);
        if (f)
            tell(f, &c);
    }
    VEC_FREE(&failed);
}
